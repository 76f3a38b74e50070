# Set the image and the bucket, and make the secrets eigenserve-keys and
# eigenserve-s3: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: eigenserve # Also named in replicas.conf.

resources:
  - namespace.yaml
  - server.yaml
  - scaling.yaml
  - proxy.yaml
  - ../nginx

images:
  - name: eigenserve
    newName: registry.example.com/eigenserve
    newTag: dev

configMapGenerator:
  - name: eigenserve
    literals:
      - EIGENSERVE_STORE=s3://my-bucket/eigenserve?region=us-east-1
  - name: eigenserve-proxy
    behavior: merge
    files: [replicas.conf]
    literals:
      - listen.conf=listen 8080;
