#include "cli/pool/pool_views.h"

/* Each of these is the inside of one column's braces. */
#define SLOT_NAME "Name", "Name", -34, COLUMN_GROWS | COLUMN_SHRINKS, .format = "%s", .absent = "??"
#define TEXT(attr, width) attr, attr, -(width), .format = "%s", .absent = "??"
#define NUMBER(attr, heading, width) attr, heading, width, .format = "%d", .absent = "??"
#define COUNT(expr, heading) expr, heading, 0, COLUMN_AUTO, .format = "%d"
#define LOAD "CondorLoadAvg", "LoadAv", 6, COLUMN_CUTS_FRACTION, .renderer = "LOAD_AVG", .absent = "??"
#define NAME(attr, width) attr, attr, -(width), .flags = COLUMN_GROWS | COLUMN_SHRINKS
#define CPU_LOAD "TotalLoadAvg * 1.0 / TotalCpus", "CpuLoad", 0, COLUMN_AUTO, .format = "%.2f"
#define STATE_CODE "MachineStateCode", "ST", .width = 2
#define START_RATE "MachineJobStarts / 20.0", "Jobs/Min", 0, COLUMN_AUTO, .format = "%.2f", .absent = "_"

static const struct column_spec slot_columns[] = {
    {SLOT_NAME},
    {TEXT("OpSys", 10)},
    {TEXT("Arch", 8)},
    {"State", "State", 0, .flags = COLUMN_AUTO},
    {TEXT("Activity", 8)},
    {LOAD},
    {NUMBER("Memory", "Mem", 6)},
    {0},
};

static const struct column_spec narrow_activity_time[] = {
    {"EnteredCurrentActivity", "  ActvtyTime", 12, COLUMN_NO_PREFIX, .renderer = "ACTIVITY_TIME",
     .absent = "-"},
    {0},
};

static const struct column_spec wide_activity_time[] = {
    {"EnteredCurrentActivity", "ActivityTime", 0, COLUMN_AUTO, .renderer = "ACTIVITY_TIME", .absent = "-"},
    {0},
};

static const struct column_spec claimed_columns[] = {
    {SLOT_NAME}, {TEXT("OpSys", 10)},      {TEXT("Arch", 8)},
    {LOAD},      {TEXT("RemoteUser", 20)}, {TEXT("ClientMachine", 16)},
    {0},
};

static const struct column_spec state_columns[] = {
    {SLOT_NAME},
    {"Cpus", "Cpu", 0, .flags = COLUMN_AUTO},
    {NUMBER("Memory", " Mem", 5)},
    {LOAD},
    {"KeyboardIdle", "  KbdIdle", 12, .renderer = "TIME", .absent = "??"},
    {TEXT("State", 7)},
    {"EnteredCurrentState", "  StateTime", 12, .renderer = "ELAPSED_TIME", .absent = "??"},
    {"Activity", "Activ", 0, .flags = COLUMN_AUTO},
    {"EnteredCurrentActivity", "  ActvtyTime", 12, .renderer = "ELAPSED_TIME", .absent = "-"},
    {0},
};

static const struct column_spec server_columns[] = {
    {SLOT_NAME},
    {TEXT("OpSys", 10)},
    {TEXT("Arch", 8)},
    {LOAD},
    {NUMBER("Memory", "Memory", 8)},
    {NUMBER("Disk", "Disk", 9)},
    {NUMBER("Mips", "Mips", 7)},
    {NUMBER("KFlops", "KFlops", 9)},
    {0},
};

static const struct column_spec machine_columns[] = {
    {"MachineLabel", "Machine", -12, .flags = COLUMN_GROWS},
    {"OpSys", "Platform", 0, COLUMN_AUTO, .renderer = "PLATFORM"},
    {COUNT("MachineSlots", "Slot")},
    {"SlotType =?= \"Static\" ? \"S\" : \" \"", "s", 0, .flags = COLUMN_AUTO | COLUMN_NO_PREFIX},
    {0},
};

static const struct column_spec machine_size_columns[] = {
    {COUNT("TotalSlotCpus", "Cpus")},
    {COUNT("TotalSlotGpus", "Gpus")},
    {"TotalSlotMemory / 1024.0", " TotalGb", 0, COLUMN_AUTO, .format = "%.2f"},
    {0},
};

static const struct column_spec machine_use_columns[] = {
    {COUNT("MachineFreeCpus", "FreCpu")},
    {"MachineFreeMemory / 1024.0", " FreeGb ", 0, COLUMN_AUTO, .format = "%.2f"},
    {CPU_LOAD},
    {STATE_CODE},
    {START_RATE},
    {"MachineLargestSlot / 1024.0", "MaxSlotGb", 0, COLUMN_AUTO, .format = "%.2f", .absent = "*"},
    {0},
};

static const struct column_spec machine_user_columns[] = {
    {"ChildRemoteUser ?: RemoteUser", "Users", 0, COLUMN_AUTO, .renderer = "UNIQUE"},
    {0},
};

static const struct column_spec machine_state_columns[] = {{CPU_LOAD}, {STATE_CODE}, {START_RATE}, {0}};

static const struct column_spec machine_speed_columns[] = {
    {"Mips", " Mips  ", 0, COLUMN_AUTO, .format = "%d", .absent = "-"},
    {"KFlops", " KFlops  ", 0, COLUMN_AUTO, .format = "%d", .absent = "-"},
    {CPU_LOAD},
    {STATE_CODE},
    {START_RATE},
    {0},
};

#define OF_GPUS(attr) "GPUs_" attr " ?: evalInEachContext(" attr ", AvailableGPUs)"

static const struct column_spec gpu_columns[] = {
    {SLOT_NAME},
    {"State", "ST", 2, .renderer = "ACTIVITY_CODE"},
    {"RemoteUser ?: \"_\"", "User", -20, .flags = COLUMN_GROWS},
    {COUNT("GPUs", "GPUs")},
    {"GPUs_GlobalMemoryMB", "GPU-Memory", 10, .renderer = "READABLE_MB"},
    {OF_GPUS("DeviceName"), "GPU-Name", 0, COLUMN_AUTO, .renderer = "GPU_NAMES", .absent = "*"},
    {0},
};

static const struct column_spec machine_gpu_columns[] = {
    {COUNT("GPUs", "FreGPU")},
    {COUNT("TotalSlotGPUs", "TotGPUs")},
    {"GPUs_Capability", "Capability", 0, COLUMN_AUTO, .absent = "*"},
    {"GPUs_GlobalMemoryMB", "GPUsMemory", 10, .renderer = "READABLE_MB"},
    {OF_GPUS("DeviceName"), "DeviceNames", 0, COLUMN_AUTO, .renderer = "GPU_NAMES", .absent = "*"},
    {0},
};

#define FAULT "SlotBrokenReason ?: (Healthy =?= false ? HealthReason : \"\")"

static const struct column_spec broken_columns[] = {{SLOT_NAME}, {FAULT, "Reason", .width = 0}, {0}};

static const struct column_spec health_columns[] = {
    {"Machine", "HOST_NAME", 0, .flags = COLUMN_AUTO},
    {"Healthy ? 100 : 0", "HEALTH", 0, COLUMN_AUTO, .format = "%d%%", .absent = "?"},
    {FAULT, "FAILED_HEALTH_CHECKS", .width = 0},
    {0},
};

#define VERSION "CondorVersion", "Version", -14, .renderer = "CONDOR_VERSION"
#define UPTIME "DaemonStartTime", "   Uptime", 13, .renderer = "ELAPSED_TIME"

static const struct column_spec execute_daemon_columns[] = {
    {NAME("Name", 9)},
    {"OpSys", "Platform", 0, COLUMN_AUTO, .renderer = "PLATFORM"},
    {VERSION},
    {NUMBER("TotalCpus", "Cpus", 4)},
    {"TotalMemory", "  Memory", 10, .renderer = "READABLE_MB"},
    {"TotalGPUs ?: 0", "GPUs", 5, .format = "%d"},
    {UPTIME},
    {0},
};

static const struct column_spec negotiator_columns[] = {{NAME("Name", 12)}, {VERSION}, {UPTIME}, {0}};

static const struct column_spec access_point_columns[] = {
    {NAME("Name", 15)},
    {NAME("Machine", 12)},
    {COUNT("TotalRunningJobs", "RunningJobs")},
    {COUNT("TotalIdleJobs", "  IdleJobs")},
    {COUNT("TotalHeldJobs", "  HeldJobs")},
    {0},
};

static const struct column_spec submitter_columns[] = {
    {NAME("Name", 15)},
    {NAME("Machine", 12)},
    {COUNT("RunningJobs", "RunningJobs")},
    {COUNT("IdleJobs", "  IdleJobs")},
    {COUNT("HeldJobs", "  HeldJobs")},
    {0},
};

static const struct column_spec master_columns[] = {
    {NAME("Name", 12)},
    {VERSION},
    {NUMBER("DetectedCpus", "Cpus", 4)},
    {"DetectedMemory", "  Memory", 10, .renderer = "READABLE_MB"},
    {UPTIME},
    {0},
};

static const struct column_spec manager_columns[] = {
    {NAME("Name", 4)},
    {NAME("Machine", 18)},
    {COUNT("RunningJobs", "RunningJobs")},
    {COUNT("IdleJobs", "  IdleJobs")},
    {COUNT("HostsTotal", "HostsTotal")},
    {0},
};

static const struct column_spec any_columns[] = {
    {"MyType ?: \"None\"", "MyType", .width = -18},
    {"TargetType ?: \"None\"", "TargetType", .width = -18},
    {"Name", "Name", .width = -41},
    {0},
};

#define PLATFORM_KEY "isString(Arch) && isString(OpSys) ? strcat(Arch, \"/\", OpSys) : undefined"
#define IN_STATE(name) "State == \"" name "\""
#define IS_SLOT "isString(State)"

static const struct totals_spec slot_totals = {
    .key = PLATFORM_KEY,
    .expected = IS_SLOT,
    .headings = " Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill BkIdle",
    .columns = {{IS_SLOT, .format = "%6d"},
                {IN_STATE("Owner"), .format = " %5d"},
                {IN_STATE("Claimed"), .format = " %7d"},
                {IN_STATE("Unclaimed"), .format = " %9d"},
                {IN_STATE("Matched"), .format = " %7d"},
                {IN_STATE("Preempting"), .format = " %10d"},
                {IN_STATE("Drained"), .format = " %6d"},
                {IN_STATE("Backfill"), .format = " %8d"},
                {"0", .format = " %6d"}},
};

static const struct totals_spec state_totals = {
    .key = "Activity",
    .insists_on_key = true,
    .expected = IS_SLOT,
    .headings = " Total Owner Unclaimed Claimed Preempting Matched  Drain Backfill BkIdle",
    .columns = {{IS_SLOT, .format = "%6d"},
                {IN_STATE("Owner"), .format = " %5d"},
                {IN_STATE("Unclaimed"), .format = " %9d"},
                {IN_STATE("Claimed"), .format = " %7d"},
                {IN_STATE("Preempting"), .format = " %10d"},
                {IN_STATE("Matched"), .format = " %7d"},
                {IN_STATE("Drained"), .format = " %6d"},
                {IN_STATE("Backfill"), .format = " %8d"},
                {"0", .format = " %6d"}},
};

static const struct totals_spec claimed_totals = {
    .key = PLATFORM_KEY,
    .expected = "!isUndefined(Mips + KFlops + LoadAvg)",
    .headings = " Machines         MIPS       KFLOPS   AvgLoadAvg",
    .columns = {{"1", .format = "%9d"},
                {"Mips", .format = "  %11d"},
                {"KFlops", .format = "  %11d"},
                {"LoadAvg", "   %.3f", true}},
};

static const struct totals_spec server_totals = {
    .key = PLATFORM_KEY,
    .expected = "!isUndefined(Memory + Disk + Mips + KFlops)",
    .headings = "    Slots Avail  Memory        Disk        MIPS      KFLOPS",
    .columns = {{"1", .format = "%9d"},
                {IN_STATE("Claimed") " || " IN_STATE("Unclaimed"), .format = " %5d"},
                {"Memory", .format = " %11d"},
                {"Disk", .format = " %11d"},
                {"Mips", .format = " %11d"},
                {"KFlops", .format = " %11d"}},
};

#define OF_MACHINE(term) "SlotID =?= 1 && " term

static const struct totals_spec health_totals = {
    .key = PLATFORM_EXPR,
    .expected = "true",
    .headings = "   Healthy Unhealthy   Unknown",
    .columns = {{OF_MACHINE("Healthy =?= true"), .format = "%10d"},
                {OF_MACHINE("Healthy =?= false"), .format = "%10d"},
                {OF_MACHINE("isUndefined(Healthy)"), .format = "%10d"}},
};

#define BUSY(resource) "State == \"Claimed\" ? " resource " : TotalSlot" resource " - " resource

static const struct totals_spec execute_daemon_totals = {
    .key = PLATFORM_EXPR,
    .expected = "true",
    .headings = "Machines    Slots     Cpus BusyCpus     GPUs BusyGPUs",
    .columns = {{OF_MACHINE("true"), .format = "%8d"},
                {"1 + (NumDynamicSlots ?: 0)", .format = "%9d"},
                {"TotalSlotCpus", .format = "%9d"},
                {BUSY("Cpus"), .format = "%9d"},
                {"TotalSlotGPUs", .format = "%9d"},
                {BUSY("GPUs"), .format = "%9d"}},
};

static const struct totals_spec access_point_totals = {
    .expected = "!isUndefined(TotalRunningJobs + TotalIdleJobs + TotalHeldJobs)",
    .headings = "  TotalRunningJobs      TotalIdleJobs      TotalHeldJobs",
    .columns = {{"TotalRunningJobs", .format = "%18d"},
                {"TotalIdleJobs", .format = " %18d"},
                {"TotalHeldJobs", .format = " %18d"}},
};

static const struct totals_spec submitter_totals = {
    .key = "Name",
    .expected = "!isUndefined(RunningJobs + IdleJobs + HeldJobs)",
    .headings = "RunningJobs   IdleJobs   HeldJobs",
    .keys_set_width = true,
    .columns = {{"RunningJobs", .format = "%11d"},
                {"IdleJobs", .format = " %10d"},
                {"HeldJobs", .format = " %10d"}},
};

static const struct pool_view views[] = {
    [POOL_VIEW_SLOTS] = {"Machine",
                         slot_columns,
                         {narrow_activity_time, wide_activity_time},
                         {machine_columns, machine_size_columns, machine_use_columns},
                         .totals = &slot_totals},
    [POOL_VIEW_CLAIMED] = {"Machine", claimed_columns, .compact = {machine_columns, machine_user_columns},
                           &claimed_totals},
    [POOL_VIEW_STATE] = {"Machine", state_columns,
                         .compact = {machine_columns, machine_size_columns, machine_state_columns},
                         &state_totals},
    [POOL_VIEW_SERVER] = {"Machine", server_columns,
                          .compact = {machine_columns, machine_size_columns, machine_speed_columns},
                          &server_totals},
    [POOL_VIEW_GPUS] = {"Machine", gpu_columns, .compact = {machine_columns, machine_gpu_columns},
                        &slot_totals, "TotalSlotGPUs > 0 || GPUs > 0"},
    [POOL_VIEW_BROKEN] = {"Machine", broken_columns,
                          .constraint = "DynamicSlot =!= true && size(" FAULT ") > 0"},
    [POOL_VIEW_HEALTH] = {"Machine", health_columns, .totals = &health_totals, "DynamicSlot =!= true", true},
    [POOL_VIEW_EXECUTE_DAEMONS] = {"Machine", execute_daemon_columns, .totals = &execute_daemon_totals,
                                   "DynamicSlot =!= true", true},
    [POOL_VIEW_ACCESS_POINTS] = {"Scheduler", access_point_columns, .totals = &access_point_totals},
    [POOL_VIEW_SUBMITTERS] = {"Submitter", submitter_columns, .totals = &submitter_totals},
    [POOL_VIEW_MASTERS] = {"DaemonMaster", master_columns, .totals = NULL},
    [POOL_VIEW_MANAGERS] = {"Collector", manager_columns, .totals = NULL},
    [POOL_VIEW_NEGOTIATORS] = {"Negotiator", negotiator_columns, .totals = NULL},
    [POOL_VIEW_ANY] = {"", any_columns, .totals = NULL},
};

const struct pool_view *pool_view_get(enum pool_view_id id)
{
    return &views[id];
}
