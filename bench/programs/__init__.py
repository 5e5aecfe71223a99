"""The peers' versions of the whole programs."""
