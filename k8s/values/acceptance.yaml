# The suite with its data checked, and the link map. Set `ranks` to the number of nodes.
benchmark: suite
args: [-c, --link-map]
format: jsonl
