# The last releases of OpenMMLab, on a CPU.
channels: [conda-forge]
dependencies:
  - python=3.10
  - pytorch=2.1.2=cpu*
  - torchvision=0.16.1
  - mmcv=2.1.0=cpu*
  - mmdet=3.3.0
  - mmengine=0.10.7
  - numpy=1.26.4
  - scipy=1.15.2
  - setuptools=79.0.1
  - pip
  - mediamtx=1.17.1  # the stream server that the tests start
