# Lets ../kubernetes use nginx.conf without a copy.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: eigenserve-proxy
    files: [nginx.conf]
