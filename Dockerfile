# Go compiles for the other architectures itself, so no build needs emulation.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=v0.0.0-dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/version.version=$VERSION" \
    -o /gardener-extension ./cmd/gardener-extension

# It has the CA certificates for metal-api, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /gardener-extension /gardener-extension
USER 65532:65532
# Every pod names its subcommand in its arguments.
ENTRYPOINT ["/gardener-extension"]
