"""The `kfp-api` suite: how fast a KFP API server answers, alone, under load, and as its history grows."""
