# An example, left out of the kustomization because it replaces a live model. Name your image, and
# mount your own data in place of the example's.
apiVersion: batch/v1
kind: Job
metadata:
  name: chaintag-train
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        app.kubernetes.io/component: trainer
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: trainer
          image: chaintag
          command: [chaintag, train]
          args:
            - /usr/share/chaintag/examples/entities/train.txt
            - --model=/models/entities.ctag
            # A pod that was evicted goes on from its checkpoint.
            - --resume
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: models, mountPath: /models}
      volumes:
        - name: models
          persistentVolumeClaim:
            claimName: chaintag-models
