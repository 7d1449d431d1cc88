# From the repository's root: docker build -f deploy/Dockerfile -t interlock .
FROM node:24-bookworm AS build
WORKDIR /app
COPY . .
RUN npm ci && npm run build
# The optional packages for tracing and Slack stay in the image.
RUN node -e " \
  const manifest = require('./package.json'); \
  for (const name of Object.keys(manifest.devDependencies).filter((name) => /^@(opentelemetry|slack)/.test(name))) { \
    manifest.dependencies[name] = manifest.devDependencies[name]; \
    delete manifest.devDependencies[name]; \
  } \
  fs.writeFileSync('package.json', JSON.stringify(manifest))" && npm prune --omit=dev

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/packs packs
RUN install -d -o node -g node -m 700 /var/lib/interlock
USER node
VOLUME /var/lib/interlock
EXPOSE 7411
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve", "--config", "/etc/interlock/interlock.yaml", "--data", "/var/lib/interlock"]
