#include "runtime/device_profile.hpp"

#include <array>

namespace afx::runtime {

DeviceProfile nominal_gpu(int capability) {
  struct Card {
    int capability;
    int multiprocessors;
    int threads;
    int cache_mebibytes;
    int shared_kibibytes;
    int tensor_speedup;
  };
  // The RTX 5090, B200, H100, RTX 4090, Jetson Orin, A10, A100 and T4.
  constexpr std::array<Card, 8> cards{{{120, 170, 1536, 96, 99, 4},
                                       {100, 148, 2048, 126, 227, 20},
                                       {90, 132, 2048, 50, 227, 32},
                                       {89, 128, 1536, 72, 99, 4},
                                       {87, 16, 1536, 4, 163, 8},
                                       {86, 72, 1536, 6, 99, 4},
                                       {80, 108, 2048, 40, 163, 16},
                                       {75, 40, 1024, 4, 64, 1}}};
  const Card& card = *std::find_if(cards.begin(), cards.end() - 1, [&](const Card& known) {
    return known.capability <= capability;
  });
  return {.is_gpu = true,
          .multiprocessors = card.multiprocessors,
          .warp_size = 32,
          .cluster_blocks = capability >= 90 ? 8 : 1,
          .registers = 64 * 1024,
          .threads_per_multiprocessor = card.threads,
          .shared_bytes = 48 * kibibyte,
          .most_shared_bytes = card.shared_kibibytes * kibibyte,
          .cache_bytes = card.cache_mebibytes * mebibyte,
          .has_fast_doubles = capability == 80 || capability == 90 || capability == 100,
          .has_tensor_cores = capability >= 80,
          .tensor_speedup = card.tensor_speedup,
          .has_warp_groups = capability == 90,
          .has_graphs = true};
}

} // namespace afx::runtime
