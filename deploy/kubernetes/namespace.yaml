apiVersion: v1
kind: Namespace
metadata:
  name: eigenserve
  labels:
    pod-security.kubernetes.io/enforce: restricted
