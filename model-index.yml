Import:
  - configs/context_aware/metafile.yml
  - configs/field/metafile.yml
  - configs/relationtrack/metafile.yml
