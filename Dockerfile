ARG GO_IMAGE=docker.io/library/golang:1.26

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make release OUT=/out \
 && mkdir -p /empty /rootfs/tmp \
 && chmod 1777 /rootfs/tmp

FROM scratch
LABEL org.opencontainers.image.source=https://github.com/esferry/esferry \
      org.opencontainers.image.licenses=Apache-2.0
# /tmp is where verify and sql put what does not fit into memory.
COPY --from=build /rootfs/ /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /out/esferry /
COPY --from=build --chown=65532:65532 /empty /data

USER 65532:65532
# Relative paths, such as a checkpoint's, are in the volume.
WORKDIR /data
VOLUME /data
EXPOSE 4195
STOPSIGNAL SIGTERM
ENTRYPOINT ["/esferry"]
