# Compiler flags of all targets, and the tools that make a rebuild cheap.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -ftree-vectorize -fvect-cost-model=dynamic -DNDEBUG")
# The libraries may go into a shared object. One flag for all targets lets them share the precompiled header.
add_compile_options(-fPIC -fno-semantic-interposition)

# The build type Sanitize has assertions, AddressSanitizer and UBSan. It compiles as fast as Release, because memory
# accesses are checked by calls, and UBSan's checks of every pointer are left to AddressSanitizer and the processor.
string(JOIN " " CMAKE_CXX_FLAGS_SANITIZE -O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all
       -fno-sanitize=null,alignment,vptr,pointer-overflow,object-size -fno-sanitize-address-use-after-scope
       --param=asan-instrumentation-with-call-threshold=0)

# Half of a file's compile time goes to Eigen's templates, which the files of a batch instantiate once.
option(CMAKE_UNITY_BUILD "Compile a module's files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 8)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache takes -march=native for one flag on every processor, so each processor gets a namespace of its own.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -march=${SOURCEFIT_ARCH} -Q --help=target OUTPUT_VARIABLE target_flags)
  string(MD5 target_digest "${target_flags}")
  # Without that sloppiness it stores no object that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_NAMESPACE=${target_digest} CCACHE_SLOPPINESS=pch_defines,time_macros
                                  CCACHE_INODECACHE=1 ${CCACHE_PROGRAM})
  add_compile_options(-fpch-preprocess)
endif()

find_program(MOLD_PROGRAM mold)
if(MOLD_PROGRAM)
  add_link_options(-fuse-ld=mold)
endif()
