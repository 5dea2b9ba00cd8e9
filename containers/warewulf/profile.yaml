# An example profile. Add it under `nodeprofiles:` in /etc/warewulf/nodes.conf and give it to
# nodes after the default one: wwctl node set n[1-2] --profile default,osu
nodeprofiles:
  osu:
    comment: MPI benchmark nodes
    image name: osu-rs
    system overlay:
      - osu
    runtime overlay:
      - syncuser
