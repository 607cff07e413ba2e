# What pip cannot give: Python itself, and CmdStan with its compiler. `make` adds the rest.
name: ogive
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - cmdstan=2.39
  - pip
