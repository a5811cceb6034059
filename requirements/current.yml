# Today's torch and numpy, on a CPU. current.txt adds mmdet.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch=2.10.0=cpu*
  - torchvision=0.26.0
  - mmcv=2.2.0=cpu*
  - mmengine=0.10.7
  - numpy=2.4.6
  - setuptools=79.0.1
  - pip
  - mediamtx=1.17.1  # the stream server that the tests start
