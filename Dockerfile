# BUILD_IMAGE needs Go. RUNTIME_IMAGE needs apt, or git and certificates already.
ARG BUILD_IMAGE=golang:1.26-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /rbacbot ./cmd/bot

FROM ${RUNTIME_IMAGE}
RUN if ! command -v git || ! test -s /etc/ssl/certs/ca-certificates.crt; then \
      apt-get update && \
      apt-get install --yes --no-install-recommends git ca-certificates && \
      rm -rf /var/lib/apt/lists/*; \
    fi
# The mounted workspace belongs to the runner's user, which git distrusts unless told.
RUN git config --system --add safe.directory '*'
COPY --from=build /rbacbot /usr/local/bin/rbacbot

# No USER: an action's container must run as root. No shell either: dash drops INPUT_FAIL-ON for its hyphen.
ENTRYPOINT ["/usr/local/bin/rbacbot"]
CMD ["action"]
