# The controller's image: docker build --tag registry.example.com/lading:0.1.0 .
FROM node:22-bookworm-slim AS build
WORKDIR /lading
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json LICENSE ./
COPY scripts/build.mjs scripts/lean-undici.cjs scripts/
COPY src src
RUN node scripts/build.mjs --no-types && npm prune --omit=dev --ignore-scripts

# Helm makes a volatile chart's values at install time. Its version is the first pin in src/tools/catalog.ts.
FROM buildpack-deps:bookworm-curl AS helm
ARG HELM_VERSION=4.2.0
WORKDIR /helm
RUN arch="$(dpkg --print-architecture)" \
  && file="helm-v${HELM_VERSION}-linux-${arch}.tar.gz" \
  && curl --fail --silent --show-error --remote-name-all "https://get.helm.sh/${file}" "https://get.helm.sh/${file}.sha256sum" \
  && sha256sum --check "${file}.sha256sum" \
  && tar --extract --file "${file}" --strip-components 1 "linux-${arch}/helm"

FROM node:22-bookworm-slim
COPY --from=helm /helm/helm /usr/local/bin/helm
COPY --from=build /lading/package.json /lading/LICENSE /lading/
COPY --from=build /lading/node_modules /lading/node_modules
COPY --from=build /lading/dist /lading/dist
ENV HOME=/tmp LADING_INSTALLER=none
USER 65532:65532
ENTRYPOINT ["node", "/lading/dist/cli.js"]
CMD ["controller", "run", "--listen=:8080"]
