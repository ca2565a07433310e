apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - storage.yaml
  - deployment.yaml
  - services.yaml
  - scaling.yaml
labels:
  - pairs:
      app.kubernetes.io/name: chaintag
    includeSelectors: true
# Point this at where you pushed the image.
images:
  - name: chaintag
    newName: your-registry/chaintag
    newTag: your-tag
