# For OpenShift, once an administrator has created the SCC.
openshift: true
