# From the root of the repository: docker build -f deploy/Dockerfile -t sparkgap-guard .
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags='-s -w' -o /sparkgap-guard ./cmd/sparkgap-guard

# The guard talks only to the API server, whose certificate authority comes with the service account.
FROM scratch
COPY --from=build /sparkgap-guard /sparkgap-guard
USER 65532:65532
ENTRYPOINT ["/sparkgap-guard"]
