topic: images
version: 1
owner: media
format: opaque
freshness: {every: 1d}
