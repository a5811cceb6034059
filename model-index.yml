Import:
  - configs/context_aware/metafile.yml
  - configs/relationtrack/metafile.yml
