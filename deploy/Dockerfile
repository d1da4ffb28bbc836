# Build the image from the repository's root:
#   docker build -f deploy/Dockerfile --build-arg VERSION=v1.2.3 -t contract-gateway .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/gateway ./cmd/gateway
RUN CGO_ENABLED=0 go run ./tools/dist -notices $TARGETOS/$TARGETARCH >/out/THIRD-PARTY-NOTICES.txt
RUN mkdir /out/data

# The base image has no shell. It has the root certificates for TLS to brokers and paging services.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/gateway /usr/local/bin/gateway
COPY LICENSE /usr/share/doc/contract-gateway/LICENSE
COPY --from=build /out/THIRD-PARTY-NOTICES.txt /usr/share/doc/contract-gateway/THIRD-PARTY-NOTICES.txt
# A new volume that is mounted here gets this folder's owner, so the gateway can write to it.
COPY --from=build --chown=65532:65532 /out/data /var/lib/gateway
WORKDIR /var/lib/gateway
# Kubernetes can verify runAsNonRoot only if the user is numeric.
USER 65532:65532
EXPOSE 9180 9181 9192
ENTRYPOINT ["/usr/local/bin/gateway"]
CMD ["serve", "--listen", "0.0.0.0:9192", "--probes", "0.0.0.0:9181", "--data", "/var/lib/gateway"]
