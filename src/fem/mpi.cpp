#include "sourcefit/fem/mpi.h"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "sourcefit/base/error.h"

namespace sourcefit {
namespace {

bool is_started_by_mpirun() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr;
}

using Environment = std::map<std::string, std::string>;

Environment read_environment() {
  Environment variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string text = *entry;
    variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  return variables;
}

void restore_environment(const Environment& saved) {
  for (const auto& [name, value] : read_environment())
    if (!saved.contains(name)) unsetenv(name.c_str());
  for (const auto& [name, value] : saved) setenv(name.c_str(), value.c_str(), 1);
}

void sum_over_ranks(std::span<double> values) {
  constexpr std::size_t chunk = 1 << 19;  // MPI counts in int, and copies what it reduces
  for (std::size_t begin = 0; begin < values.size(); begin += chunk) {
    MPI_Allreduce(MPI_IN_PLACE, &values[begin], static_cast<int>(std::min(chunk, values.size() - begin)),
                  MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
}

}  // namespace

void require_mpi() {
  static std::once_flag once;
  std::call_once(once, [] {
    int is_initialised = 0;
    MPI_Initialized(&is_initialised);
    if (is_initialised != 0) return;
    // A host program's child processes must not inherit the settings of a single rank, nor what Open MPI
    // adds.
    const Environment saved = read_environment();
    const bool is_single_process = !is_started_by_mpirun();
    if (is_single_process) {
      setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
      // Open MPI would mistake the job step of a batch scheduler for its launcher.
      for (const char* name : {"SLURM_JOBID", "SLURM_NODELIST", "SLURM_STEP_ID", "FLUX_JOB_ID"})
        unsetenv(name);
      setenv("OMPI_MCA_btl", "self", 1);
      setenv("OMPI_MCA_pml", "ob1", 1);
      setenv("OMPI_MCA_plm", "isolated", 1);
      // These components would open sockets to list the network interfaces and to query the X displays.
      setenv("OMPI_MCA_if", "^posix_ipv4,linux_ipv6", 1);
      setenv("HWLOC_COMPONENTS", "-gl,-opencl", 1);
    }
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    if (is_single_process) restore_environment(saved);
    // A failing rank must not block in MPI_Finalize. It exits without it, and mpirun terminates the job.
    on_exit(
        [](int status, void*) {
          if (status == 0) MPI_Finalize();
        },
        nullptr);
  });
}

void broadcast_bytes(std::string& bytes, int root) {
  constexpr std::size_t chunk = 1 << 30;  // MPI counts in int
  std::uint64_t size = bytes.size();
  MPI_Bcast(&size, 1, MPI_UINT64_T, root, MPI_COMM_WORLD);
  bytes.resize(size);
  for (std::size_t begin = 0; begin < size; begin += chunk)
    MPI_Bcast(&bytes[begin], static_cast<int>(std::min(chunk, size - begin)), MPI_CHAR, root, MPI_COMM_WORLD);
}

Ranks initialise_ranks() {
  Ranks ranks;
  if (!is_started_by_mpirun()) {
    const char* const process_count = std::getenv("PMI_SIZE");
    if (process_count == nullptr || std::string_view(process_count) == "1") return ranks;
    throw InputError(
        "another MPI's launcher started this as one of {} processes, each of which would run alone. Use Open "
        "MPI's "
        "launcher, mpirun.openmpi, or srun --mpi=pmix.",
        process_count);
  }
  require_mpi();
  MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks.count);
  if (ranks.count > 1) ranks.sum = sum_over_ranks;
  return ranks;
}

}  // namespace sourcefit
