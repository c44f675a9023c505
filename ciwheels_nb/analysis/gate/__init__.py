"""The release gate: one release of each project, held against its host and the release before."""
