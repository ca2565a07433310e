ARG BASE=debian:12-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS build
COPY --from=micromamba /bin/micromamba /usr/local/bin/
WORKDIR /src
COPY deploy/install-packages.sh deploy/packages.txt deploy/conda-env.sh deploy/image-libraries.txt deploy/
RUN deploy/install-packages.sh conda && deploy/conda-env.sh deploy/image-libraries.txt
COPY . .
RUN deploy/stage-image.sh /staged && deploy/train-examples.sh /models /staged/bin

FROM ${BASE}
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes -qq --no-install-recommends ca-certificates libcsv3 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
COPY --from=build /staged /usr
COPY --from=build /models /models
# Inside a container, only the published ports can be reached.
ENV CHAINTAG_MODELS=/models CHAINTAG_HOST=0.0.0.0
# Where chaintag-client finds the system's authorities.
ENV GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=/etc/ssl/certs/ca-certificates.crt
USER 65532:65532
EXPOSE 50051 8080
HEALTHCHECK --interval=10s --timeout=5s CMD ["chaintag-client", "health"]
ENTRYPOINT ["chaintag-server"]
