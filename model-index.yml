Import:
  - configs/context_aware/metafile.yml
