# rattler-build build --recipe packaging/conda
context:
  version: 0.1.0

package:
  name: afx
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  script:
    - >-
      cmake -S . -B build -G Ninja ${CMAKE_ARGS} -DCMAKE_INSTALL_PREFIX=${PREFIX}
      -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_UNITY_BUILD=ON -DAFX_MPI=OFF
      -DAFX_BUILD_TESTS=OFF -DAFX_BUILD_EXAMPLES=OFF -DAFX_BUILD_BENCHMARKS=OFF
    - cmake --build build --target afx-installable --parallel ${CPU_COUNT}
    - cmake --install build

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ compiler('cuda') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
    - pkg-config
  host:
    - libboost-devel
    - fmt
    - nlohmann_json
    - libzip
    - zlib
    - fftw
    - openblas
    - liblapacke
    - if: aarch64
      then: sleef
    # Built with CUDA 12, it runs with CUDA 12 or 13.
    - cuda-version ${{ cuda_compiler_version }}.*
    - cuda-cudart-static
    - cuda-driver-dev
    - cuda-nvrtc-dev
    - cuda-nvtx-dev
    - libcublas-dev
    - libcufft-dev
    - libcusolver-dev
    - libcusparse-dev
  run:
    - libboost-devel
    - libopenblas
  # CUDA's libraries are loaded when a program first needs them, and are not needed without a GPU.
  ignore_run_exports:
    by_name: [libboost, libzlib]
    from_package:
      - ${{ compiler('cuda') }}
      - cuda-cudart-static
      - cuda-driver-dev
      - cuda-nvrtc-dev
      - cuda-nvtx-dev
      - libcublas-dev
      - libcufft-dev
      - libcusolver-dev
      - libcusparse-dev

tests:
  - script:
      - cmake -S packaging/example -B example -G Ninja
      - cmake --build example
      - example/first
      - afx info
    requirements:
      run:
        - ${{ compiler('cxx') }}
        - cmake
        - ninja
    files:
      source:
        - examples/first.cpp
        - packaging/example/

about:
  summary: Array mathematics with operators, fused into GPU and CPU kernels
  license_file: LICENSE
