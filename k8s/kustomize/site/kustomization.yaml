# Every overlay ends with this component, so put what your cluster needs here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: localhost/osu-rs
    # Where you pushed the images.
    newName: localhost/osu-rs
