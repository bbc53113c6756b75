# The controller's image: docker build --tag registry.example.com/lading:0.1.0 .
FROM node:22-bookworm-slim AS build
WORKDIR /lading
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json LICENSE ./
COPY scripts/build.mjs scripts/lean-undici.cjs scripts/
COPY src src
RUN node scripts/build.mjs --no-types && npm prune --omit=dev --ignore-scripts

# Helm renders charts that generate values or take secrets, and sops decrypts. Their versions are the first pins in
# src/tools/catalog.ts.
FROM buildpack-deps:bookworm-curl AS helm
ARG HELM_VERSION=4.2.0
ARG SOPS_VERSION=3.13.1
WORKDIR /helm
RUN arch="$(dpkg --print-architecture)" \
  && file="helm-v${HELM_VERSION}-linux-${arch}.tar.gz" \
  && curl --fail --silent --show-error --remote-name-all "https://get.helm.sh/${file}" "https://get.helm.sh/${file}.sha256sum" \
  && sha256sum --check "${file}.sha256sum" \
  && tar --extract --file "${file}" --strip-components 1 "linux-${arch}/helm"
RUN file="sops-v${SOPS_VERSION}.linux.$(dpkg --print-architecture)" \
  && base="https://github.com/getsops/sops/releases/download/v${SOPS_VERSION}" \
  && curl --fail --silent --show-error --location --remote-name-all "${base}/${file}" "${base}/sops-v${SOPS_VERSION}.checksums.txt" \
  && sha256sum --check --ignore-missing "sops-v${SOPS_VERSION}.checksums.txt" \
  && install --mode 755 "${file}" sops

FROM node:22-bookworm-slim
COPY --from=helm /helm/helm /helm/sops /usr/local/bin/
COPY --from=build /lading/package.json /lading/LICENSE /lading/
COPY --from=build /lading/node_modules /lading/node_modules
COPY --from=build /lading/dist /lading/dist
ENV HOME=/tmp LADING_INSTALLER=none
USER 65532:65532
ENTRYPOINT ["node", "/lading/dist/cli.js"]
CMD ["controller", "run", "--listen=:8080"]
