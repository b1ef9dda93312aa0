#pragma once

// Every metric that gpuvane knows. A new one is a row here and the backend code that reads it; `gpuvane fields`
// prints this table. Names are public and never change. A DCGM id of 0, or an empty nvidia-smi name, means none.
// A reading outside its bounds (model/field.h) is impossible, and counts as unknown.
//
// clang-format off
//      name                               unit     kind     cost   bounds     DCGM  nvidia-smi                                  description
#define GPUVANE_GPU_FIELD_TABLE(FIELD) \
  FIELD(utilization_percent,               "%",     gauge,   fast,  percent,   203,  "utilization.gpu",                          "Share of the time in which any kernel ran, or load on the busiest engine class") \
  FIELD(memory_busy_percent,               "%",     gauge,   fast,  percent,   204,  "utilization.memory",                       "Share of the time in which memory was read or written; not how full it is") \
  FIELD(memory_used_mib,                   "MiB",   gauge,   fast,  memory,    252,  "memory.used",                              "Memory in use, without the driver's reserve") \
  FIELD(memory_total_mib,                  "MiB",   gauge,   fast,  memory,    250,  "memory.total",                             "Memory installed") \
  FIELD(memory_free_mib,                   "MiB",   gauge,   fast,  memory,    251,  "memory.free",                              "Memory that can still be allocated") \
  FIELD(memory_reserved_mib,               "MiB",   gauge,   fast,  memory,    253,  "memory.reserved",                          "Memory that the driver keeps for itself") \
  FIELD(temperature_c,                     "°C",    gauge,   fast,  celsius,   150,  "temperature.gpu",                          "Core temperature") \
  FIELD(memory_temperature_c,              "°C",    gauge,   slow,  celsius,   140,  "temperature.memory",                       "Memory temperature") \
  FIELD(power_w,                           "W",     gauge,   fast,  watts,     155,  "power.draw",                               "Board power; a one-second average on most cards since Ampere") \
  FIELD(power_instant_w,                   "W",     gauge,   fast,  watts,     157,  "power.draw.instant",                       "Board power, not averaged") \
  FIELD(power_limit_w,                     "W",     gauge,   rare,  watts,     164,  "enforced.power.limit",                     "The power limit in force") \
  FIELD(energy_j,                          "J",     counter, fast,  any,       156,  "",                                         "Energy used since the driver was loaded") \
  FIELD(clock_mhz,                         "MHz",   gauge,   fast,  clock,     100,  "clocks.current.sm",                        "Core (SM) clock") \
  FIELD(memory_clock_mhz,                  "MHz",   gauge,   fast,  clock,     101,  "clocks.current.memory",                    "Memory clock") \
  FIELD(video_clock_mhz,                   "MHz",   gauge,   fast,  clock,     102,  "clocks.current.video",                     "Encoder and decoder clock") \
  FIELD(max_clock_mhz,                     "MHz",   gauge,   fixed, top_clock, 113,  "clocks.max.sm",                            "Highest core clock") \
  FIELD(max_memory_clock_mhz,              "MHz",   gauge,   fixed, top_clock, 114,  "clocks.max.memory",                        "Highest memory clock") \
  FIELD(performance_state,                 "",      code,    fast,  pstate,    190,  "pstate",                                   "From 0 (fastest) to 15") \
  FIELD(throttle_reasons,                  "",      code,    fast,  any,       112,  "clocks_event_reasons.active",              "Why the clocks are held down, as a mask of bits") \
  FIELD(fan_percent,                       "%",     gauge,   slow,  fan,       191,  "fan.speed",                                "Requested fan speed; may pass 100") \
  FIELD(encoder_percent,                   "%",     gauge,   fast,  percent,   206,  "utilization.encoder",                      "Video encoder load") \
  FIELD(decoder_percent,                   "%",     gauge,   fast,  percent,   207,  "utilization.decoder",                      "Video decoder load") \
  FIELD(pcie_tx_mib_per_s,                 "MiB/s", gauge,   slow,  any,       200,  "",                                         "PCIe traffic from the GPU, measured over 20 ms") \
  FIELD(pcie_rx_mib_per_s,                 "MiB/s", gauge,   slow,  any,       201,  "",                                         "PCIe traffic to the GPU, measured over 20 ms") \
  FIELD(pcie_generation,                   "",      code,    slow,  any,       237,  "pcie.link.gen.current",                    "PCIe generation now; an idle card lowers it") \
  FIELD(pcie_lanes,                        "",      code,    slow,  any,       238,  "pcie.link.width.current",                  "PCIe link width now") \
  FIELD(pcie_max_generation,               "",      code,    fixed, any,       235,  "pcie.link.gen.max",                        "Highest PCIe generation of this card in this slot") \
  FIELD(pcie_max_lanes,                    "",      code,    fixed, any,       236,  "pcie.link.width.max",                      "Widest PCIe link of this card in this slot") \
  FIELD(pcie_replays,                      "",      counter, rare,  any,       202,  "",                                         "PCIe packets sent again") \
  FIELD(nvlink_tx_mib,                     "MiB",   counter, slow,  any,       0,    "",                                         "Data sent over all NVLinks") \
  FIELD(nvlink_rx_mib,                     "MiB",   counter, slow,  any,       0,    "",                                         "Data received over all NVLinks") \
  FIELD(nvlink_flit_errors,                "",      counter, rare,  any,       409,  "",                                         "NVLink flow-control CRC errors") \
  FIELD(nvlink_data_errors,                "",      counter, rare,  any,       419,  "",                                         "NVLink data CRC errors") \
  FIELD(nvlink_replay_errors,              "",      counter, rare,  any,       429,  "",                                         "NVLink replays") \
  FIELD(nvlink_recovery_errors,            "",      counter, rare,  any,       439,  "",                                         "NVLink recoveries") \
  FIELD(ecc_corrected_errors,              "",      counter, rare,  any,       310,  "ecc.errors.corrected.volatile.total",      "Corrected memory errors since the driver was loaded") \
  FIELD(ecc_uncorrected_errors,            "",      counter, rare,  any,       311,  "ecc.errors.uncorrected.volatile.total",    "Uncorrected memory errors since the driver was loaded") \
  FIELD(ecc_lifetime_corrected_errors,     "",      counter, rare,  any,       312,  "ecc.errors.corrected.aggregate.total",     "Corrected memory errors in the card's life") \
  FIELD(ecc_lifetime_uncorrected_errors,   "",      counter, rare,  any,       313,  "ecc.errors.uncorrected.aggregate.total",   "Uncorrected memory errors in the card's life") \
  FIELD(retired_pages_single_bit,          "",      counter, rare,  any,       390,  "retired_pages.single_bit_ecc.count",       "Pages retired after single-bit errors (before Ampere)") \
  FIELD(retired_pages_double_bit,          "",      counter, rare,  any,       391,  "retired_pages.double_bit.count",           "Pages retired after a double-bit error (before Ampere)") \
  FIELD(retired_pages_pending,             "",      code,    rare,  any,       392,  "retired_pages.pending",                    "1 if a page will be retired at the next reset") \
  FIELD(remapped_rows_correctable,         "",      counter, rare,  any,       394,  "remapped_rows.correctable",                "Memory rows replaced after correctable errors") \
  FIELD(remapped_rows_uncorrectable,       "",      counter, rare,  any,       393,  "remapped_rows.uncorrectable",              "Memory rows replaced after uncorrectable errors") \
  FIELD(remapped_rows_pending,             "",      code,    rare,  any,       396,  "remapped_rows.pending",                    "1 if a row will be replaced at the next reset") \
  FIELD(remapped_rows_failure,             "",      code,    rare,  any,       395,  "remapped_rows.failure",                    "1 if a row could not be replaced") \
  FIELD(power_violation_s,                 "s",     counter, slow,  any,       240,  "clocks_event_reasons_counters.sw_power_cap", "Time held back by the power limit") \
  FIELD(thermal_violation_s,               "s",     counter, slow,  any,       241,  "",                                         "Time held back by heat") \
  FIELD(sync_boost_violation_s,            "s",     counter, slow,  any,       242,  "clocks_event_reasons_counters.sync_boost", "Time held back to match other GPUs' clocks") \
  FIELD(board_limit_violation_s,           "s",     counter, slow,  any,       243,  "",                                         "Time held back by the board's limit") \
  FIELD(low_utilization_violation_s,       "s",     counter, slow,  any,       244,  "",                                         "Time at low clocks for lack of work") \
  FIELD(reliability_violation_s,           "s",     counter, slow,  any,       245,  "",                                         "Time held back by the voltage reliability limit") \
  FIELD(compute_mode,                      "",      code,    rare,  any,       65,   "",                                         "0 if contexts may share the card, 2 if none is allowed, 3 if only one process is") \
  FIELD(persistence_mode,                  "",      code,    rare,  any,       66,   "",                                         "1 if the driver stays loaded while the card is unused") \
  FIELD(mig_mode,                          "",      code,    rare,  any,       67,   "",                                         "1 if the card is divided with MIG") \
  FIELD(ecc_mode,                          "",      code,    rare,  any,       300,  "",                                         "1 if memory errors are being corrected") \
  FIELD(vgpu_licensed,                     "",      code,    rare,  any,       526,  "",                                         "1 if a vGPU software feature is licensed") \
  FIELD(bar1_total_mib,                    "MiB",   gauge,   fixed, memory,    90,   "",                                         "Size of the window through which the host and other GPUs map the memory") \
  FIELD(bar1_used_mib,                     "MiB",   gauge,   slow,  memory,    92,   "",                                         "The part of that window that is mapped") \
  FIELD(slowdown_temperature_c,            "°C",    gauge,   fixed, celsius,   158,  "",                                         "Core temperature at which the card slows itself down") \
  FIELD(shutdown_temperature_c,            "°C",    gauge,   fixed, celsius,   159,  "",                                         "Core temperature at which the card shuts down") \
  FIELD(requested_power_limit_w,           "W",     gauge,   rare,  watts,     160,  "",                                         "The power limit that was set; a lower one may be in force") \
  FIELD(pcie_correctable_errors,           "",      counter, rare,  any,       1501, "",                                         "PCIe errors that were corrected") \
  FIELD(last_xid,                          "",      code,    fast,  any,       230,  "",                                         "The latest Xid error since watching began") \
  FIELD(graphics_active_percent,           "%",     gauge,   fast,  percent,   1001, "",                                         "Profiling: time with a graphics or compute context active") \
  FIELD(sm_active_percent,                 "%",     gauge,   fast,  percent,   1002, "",                                         "Profiling: share of the SMs that had work") \
  FIELD(sm_occupancy_percent,              "%",     gauge,   fast,  percent,   1003, "",                                         "Profiling: resident warps against the most possible") \
  FIELD(tensor_active_percent,             "%",     gauge,   fast,  percent,   1004, "",                                         "Profiling: tensor core load") \
  FIELD(dram_active_percent,               "%",     gauge,   fast,  percent,   1005, "",                                         "Profiling: memory bandwidth in use") \
  FIELD(fp64_active_percent,               "%",     gauge,   fast,  percent,   1006, "",                                         "Profiling: FP64 pipe load") \
  FIELD(fp32_active_percent,               "%",     gauge,   fast,  percent,   1007, "",                                         "Profiling: FP32 pipe load") \
  FIELD(fp16_active_percent,               "%",     gauge,   fast,  percent,   1008, "",                                         "Profiling: FP16 pipe load") \
  FIELD(integer_active_percent,            "%",     gauge,   fast,  percent,   1016, "",                                         "Profiling: integer pipe load") \
  FIELD(tensor_imma_active_percent,        "%",     gauge,   fast,  percent,   1013, "",                                         "Profiling: integer tensor load") \
  FIELD(tensor_hmma_active_percent,        "%",     gauge,   fast,  percent,   1014, "",                                         "Profiling: half-precision tensor load") \
  FIELD(tensor_dfma_active_percent,        "%",     gauge,   fast,  percent,   1015, "",                                         "Profiling: double-precision tensor load") \
  FIELD(pcie_tx_mean_mib_per_s,            "MiB/s", gauge,   fast,  any,       1009, "",                                         "Profiling: PCIe traffic from the GPU since the last sample") \
  FIELD(pcie_rx_mean_mib_per_s,            "MiB/s", gauge,   fast,  any,       1010, "",                                         "Profiling: PCIe traffic to the GPU since the last sample") \
  FIELD(nvlink_tx_mib_per_s,               "MiB/s", gauge,   fast,  any,       1011, "",                                         "Profiling: NVLink traffic from the GPU since the last sample") \
  FIELD(nvlink_rx_mib_per_s,               "MiB/s", gauge,   fast,  any,       1012, "",                                         "Profiling: NVLink traffic to the GPU since the last sample") \
  FIELD(awake_percent,                     "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time outside the RC6 idle state; an upper bound on utilization") \
  FIELD(render_percent,                    "%",     gauge,   fast,  percent,   0,    "",                                         "Load on the render (3D) engines") \
  FIELD(copy_percent,                      "%",     gauge,   fast,  percent,   0,    "",                                         "Load on the copy engines") \
  FIELD(video_percent,                     "%",     gauge,   fast,  percent,   0,    "",                                         "Load on the video engines") \
  FIELD(video_enhance_percent,             "%",     gauge,   fast,  percent,   0,    "",                                         "Load on the video enhancement engines") \
  FIELD(compute_percent,                   "%",     gauge,   fast,  percent,   0,    "",                                         "Load on the compute engines") \
  FIELD(render_sema_percent,               "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the render engines waited on a semaphore") \
  FIELD(render_wait_percent,               "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the render engines waited on an event") \
  FIELD(copy_sema_percent,                 "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the copy engines waited on a semaphore") \
  FIELD(copy_wait_percent,                 "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the copy engines waited on an event") \
  FIELD(video_sema_percent,                "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the video engines waited on a semaphore") \
  FIELD(video_wait_percent,                "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the video engines waited on an event") \
  FIELD(video_enhance_sema_percent,        "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the video enhancement engines waited on a semaphore") \
  FIELD(video_enhance_wait_percent,        "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the video enhancement engines waited on an event") \
  FIELD(compute_sema_percent,              "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the compute engines waited on a semaphore") \
  FIELD(compute_wait_percent,              "%",     gauge,   fast,  percent,   0,    "",                                         "Intel: time the compute engines waited on an event") \
  FIELD(requested_clock_mhz,               "MHz",   gauge,   fast,  clock,     0,    "",                                         "Intel: the core clock that the driver asks for") \
  FIELD(interrupts_per_s,                  "/s",    gauge,   fast,  any,       0,    "",                                         "Intel: interrupts raised by the GPU") \
  FIELD(package_power_w,                   "W",     gauge,   fast,  watts,     0,    "",                                         "Power of the whole processor that an integrated GPU is part of") \
  FIELD(host_memory_read_mib_per_s,        "MiB/s", gauge,   fast,  any,       0,    "",                                         "Reads through the memory controller that an integrated GPU shares") \
  FIELD(host_memory_write_mib_per_s,       "MiB/s", gauge,   fast,  any,       0,    "",                                         "Writes through the memory controller that an integrated GPU shares") \
  FIELD(hotspot_temperature_c,             "°C",    gauge,   fast,  celsius,   0,    "",                                         "Temperature at the hottest point of the chip") \
  FIELD(fan_rpm,                           "RPM",   gauge,   slow,  rpm,       0,    "",                                         "Speed of the fastest fan") \
  FIELD(recovery_action,                   "",      code,    rare,  any,       1523, "",                                         "What the driver needs after a fault: 0 nothing, 1 a reset, 2 a reboot, 3 peer traffic drained, 4 a drain and a reset") \
  FIELD(temperature_margin_c,              "°C",    gauge,   slow,  celsius,   153,  "temperature.gpu.tlimit",                   "How much hotter the core may get before it is slowed down") \
  FIELD(min_power_limit_w,                 "W",     gauge,   fixed, watts,     161,  "power.min_limit",                          "The lowest power limit that can be set") \
  FIELD(max_power_limit_w,                 "W",     gauge,   fixed, watts,     162,  "power.max_limit",                          "The highest power limit that can be set") \
  FIELD(default_power_limit_w,             "W",     gauge,   fixed, watts,     163,  "power.default_limit",                      "The power limit with which the card starts") \
  FIELD(display_active,                    "",      code,    rare,  any,       0,    "",                                         "1 if the card has set memory aside for a display") \
  FIELD(encoder_sessions,                  "",      gauge,   slow,  any,       0,    "encoder.stats.sessionCount",               "Video streams that are being encoded") \
  FIELD(encoder_fps,                       "",      gauge,   slow,  any,       0,    "encoder.stats.averageFps",                 "Their mean rate, in frames a second") \
  FIELD(encoder_latency_us,                "",      gauge,   slow,  any,       0,    "encoder.stats.averageLatency",             "Their mean latency, in microseconds") \
  FIELD(ecc_corrected_dram,                "",      counter, rare,  any,       318,  "ecc.errors.corrected.volatile.dram",       "The part of ecc_corrected_errors in device memory") \
  FIELD(ecc_uncorrected_dram,              "",      counter, rare,  any,       319,  "ecc.errors.uncorrected.volatile.dram",     "The part of ecc_uncorrected_errors in device memory") \
  FIELD(ecc_lifetime_corrected_dram,       "",      counter, rare,  any,       328,  "ecc.errors.corrected.aggregate.dram",      "The part of ecc_lifetime_corrected_errors in device memory") \
  FIELD(ecc_lifetime_uncorrected_dram,     "",      counter, rare,  any,       329,  "ecc.errors.uncorrected.aggregate.dram",    "The part of ecc_lifetime_uncorrected_errors in device memory") \
  FIELD(ecc_corrected_sram,                "",      counter, rare,  any,       342,  "ecc.errors.corrected.volatile.sram",       "The part of ecc_corrected_errors in SRAM, since Turing") \
  FIELD(ecc_uncorrected_sram,              "",      counter, rare,  any,       343,  "ecc.errors.uncorrected.volatile.sram",     "The part of ecc_uncorrected_errors in SRAM, since Turing") \
  FIELD(ecc_lifetime_corrected_sram,       "",      counter, rare,  any,       344,  "ecc.errors.corrected.aggregate.sram",      "The part of ecc_lifetime_corrected_errors in SRAM, since Turing") \
  FIELD(ecc_lifetime_uncorrected_sram,     "",      counter, rare,  any,       345,  "ecc.errors.uncorrected.aggregate.sram",    "The part of ecc_lifetime_uncorrected_errors in SRAM, since Turing") \
  FIELD(ecc_corrected_l1,                  "",      counter, rare,  any,       314,  "ecc.errors.corrected.volatile.l1_cache",   "The part of ecc_corrected_errors in the L1 cache, before Turing") \
  FIELD(ecc_uncorrected_l1,                "",      counter, rare,  any,       315,  "ecc.errors.uncorrected.volatile.l1_cache", "The part of ecc_uncorrected_errors in the L1 cache, before Turing") \
  FIELD(ecc_lifetime_corrected_l1,         "",      counter, rare,  any,       324,  "ecc.errors.corrected.aggregate.l1_cache",  "The part of ecc_lifetime_corrected_errors in the L1 cache, before Turing") \
  FIELD(ecc_lifetime_uncorrected_l1,       "",      counter, rare,  any,       325,  "ecc.errors.uncorrected.aggregate.l1_cache", "The part of ecc_lifetime_uncorrected_errors in the L1 cache, before Turing") \
  FIELD(ecc_corrected_l2,                  "",      counter, rare,  any,       316,  "ecc.errors.corrected.volatile.l2_cache",   "The part of ecc_corrected_errors in the L2 cache, before Turing") \
  FIELD(ecc_uncorrected_l2,                "",      counter, rare,  any,       317,  "ecc.errors.uncorrected.volatile.l2_cache", "The part of ecc_uncorrected_errors in the L2 cache, before Turing") \
  FIELD(ecc_lifetime_corrected_l2,         "",      counter, rare,  any,       326,  "ecc.errors.corrected.aggregate.l2_cache",  "The part of ecc_lifetime_corrected_errors in the L2 cache, before Turing") \
  FIELD(ecc_lifetime_uncorrected_l2,       "",      counter, rare,  any,       327,  "ecc.errors.uncorrected.aggregate.l2_cache", "The part of ecc_lifetime_uncorrected_errors in the L2 cache, before Turing") \
  FIELD(ecc_corrected_register,            "",      counter, rare,  any,       320,  "ecc.errors.corrected.volatile.register_file", "The part of ecc_corrected_errors in the registers, before Turing") \
  FIELD(ecc_uncorrected_register,          "",      counter, rare,  any,       321,  "ecc.errors.uncorrected.volatile.register_file", "The part of ecc_uncorrected_errors in the registers, before Turing") \
  FIELD(ecc_lifetime_corrected_register,   "",      counter, rare,  any,       330,  "ecc.errors.corrected.aggregate.register_file", "The part of ecc_lifetime_corrected_errors in the registers, before Turing") \
  FIELD(ecc_lifetime_uncorrected_register, "",      counter, rare,  any,       331,  "ecc.errors.uncorrected.aggregate.register_file", "The part of ecc_lifetime_uncorrected_errors in the registers, before Turing") \
  FIELD(ecc_corrected_texture,             "",      counter, rare,  any,       322,  "ecc.errors.corrected.volatile.texture_memory", "The part of ecc_corrected_errors in texture memory, before Turing") \
  FIELD(ecc_uncorrected_texture,           "",      counter, rare,  any,       323,  "ecc.errors.uncorrected.volatile.texture_memory", "The part of ecc_uncorrected_errors in texture memory, before Turing") \
  FIELD(ecc_lifetime_corrected_texture,    "",      counter, rare,  any,       332,  "ecc.errors.corrected.aggregate.texture_memory", "The part of ecc_lifetime_corrected_errors in texture memory, before Turing") \
  FIELD(ecc_lifetime_uncorrected_texture,  "",      counter, rare,  any,       333,  "ecc.errors.uncorrected.aggregate.texture_memory", "The part of ecc_lifetime_uncorrected_errors in texture memory, before Turing") \
  FIELD(ecc_uncorrected_cbu,               "",      counter, rare,  any,       337,  "ecc.errors.uncorrected.volatile.cbu",      "The part of ecc_uncorrected_errors in Volta's convergence barrier unit") \
  FIELD(ecc_lifetime_uncorrected_cbu,      "",      counter, rare,  any,       341,  "ecc.errors.uncorrected.aggregate.cbu",     "The part of ecc_lifetime_uncorrected_errors in Volta's convergence barrier unit")

// The fields that no GPU has. A host, a MIG instance and a process also use the rows above: a host's
// `utilization_percent` is the load on its CPUs, where 100 means that every core is busy.
#define GPUVANE_NON_GPU_FIELD_TABLE(FIELD) \
  FIELD(io_wait_percent,                   "%",     gauge,   fast,  percent,   0,    "",                                         "Share of a host's CPU time spent idle while waiting for I/O") \
  FIELD(cpu_s,                             "s",     counter, fast,  any,       0,    "",                                         "Time that all threads of a process ran") \
  FIELD(kernel_s,                          "s",     counter, fast,  any,       0,    "",                                         "The part of that time which was spent in the kernel") \
  FIELD(running_s,                         "s",     counter, fast,  any,       0,    "",                                         "Time that the main thread of a process ran") \
  FIELD(queued_s,                          "s",     counter, fast,  any,       0,    "",                                         "Time that the main thread of a process was ready to run but had no core") \
  FIELD(read_mib,                          "MiB",   counter, fast,  any,       0,    "",                                         "Data that a process read from files, pipes and network file systems, cached or not") \
  FIELD(written_mib,                       "MiB",   counter, fast,  any,       0,    "",                                         "Data that a process wrote to files and pipes") \
  FIELD(disk_read_mib,                     "MiB",   counter, fast,  any,       0,    "",                                         "Data that was fetched from local storage for a process") \
  FIELD(resident_mib,                      "MiB",   gauge,   fast,  any,       0,    "",                                         "Host memory that a process has in RAM, counting shared pages in full and cached files not at all") \
  FIELD(proportional_mib,                  "MiB",   gauge,   fast,  any,       0,    "",                                         "Host memory in RAM or swap without cached files, with each shared page divided among its users") \
  FIELD(memory_limit_mib,                  "MiB",   gauge,   fast,  any,       0,    "",                                         "The tightest limit on host memory among the cgroups of a job") \
  FIELD(memory_left_mib,                   "MiB",   gauge,   fast,  any,       0,    "",                                         "Host memory that a job can still take before a cgroup or the machine runs out") \
  FIELD(shm_used_mib,                      "MiB",   gauge,   fast,  any,       0,    "",                                         "Space in use in /dev/shm, by anyone") \
  FIELD(shm_total_mib,                     "MiB",   gauge,   fast,  any,       0,    "",                                         "Size of /dev/shm") \
  FIELD(allowed_cores,                     "",      gauge,   fast,  any,       0,    "",                                         "Number of cores on which a job may run") \
  FIELD(cpu_limit_cores,                   "",      gauge,   fast,  any,       0,    "",                                         "The tightest CPU quota among the cgroups of a job") \
  FIELD(throttled_s,                       "s",     counter, fast,  any,       0,    "",                                         "Time for which that quota held its cgroup back, summed over the cores") \
  FIELD(oom_kills,                         "",      counter, fast,  any,       0,    "",                                         "Processes that the kernel killed for lack of memory in the cgroup of a job") \
  FIELD(host_oom_kills,                    "",      counter, fast,  any,       0,    "",                                         "Processes that the kernel killed for lack of memory on the whole machine")
// clang-format on
