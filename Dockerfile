# The image for CI systems other than GitHub Actions, where action.yml runs the program itself.
# GIT_IMAGE is the Debian that git and the certificates are taken from.
ARG BUILD_IMAGE=docker.io/library/golang:1.26-bookworm
ARG GIT_IMAGE=docker.io/library/debian:bookworm-slim

# Go compiles for another processor by itself, much faster than under emulation. Older builders do not set BUILDPLATFORM.
FROM --platform=${BUILDPLATFORM:-linux/amd64} ${BUILD_IMAGE} AS build
ARG TARGETARCH
ARG VERSION
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -tags kustomize_disable_go_plugin_support -trimpath -ldflags="-s -X main.version=$VERSION" -o /rbacbot ./cmd/bot

# Debian's git package brings Perl and much else. A review needs git itself, its HTTP transport, and the shell that git runs helpers with.
FROM ${GIT_IMAGE} AS git
RUN apt-get update && apt-get install --yes --no-install-recommends git ca-certificates
RUN set -e; \
    programs="/bin/sh /usr/bin/git /usr/lib/git-core/git-remote-http"; \
    mkdir /image; \
    cp --parents --dereference $programs $(ldd $programs | grep -o '/[^ ]*\.so[^ ]*' | sort -u) \
      /etc/passwd /etc/ssl/certs/ca-certificates.crt /usr/share/doc/*/copyright /image; \
    ln -s git-remote-http /image/usr/lib/git-core/git-remote-https; \
    mkdir -p /image/root /image/usr/share/git-core/templates; \
    mkdir -m 1777 /image/tmp
# The mounted workspace belongs to the runner's user, which git distrusts unless told.
RUN git config --file /image/etc/gitconfig safe.directory '*'

FROM scratch
COPY --from=git /image /
COPY --from=build /rbacbot /usr/bin/rbacbot
ENV PATH=/usr/bin:/bin

# No USER: the mounted checkout may be anyone's. No shell around it either: dash drops INPUT_FAIL-ON for its hyphen.
ENTRYPOINT ["/usr/bin/rbacbot"]
CMD ["action"]
