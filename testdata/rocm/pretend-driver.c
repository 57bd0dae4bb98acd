// A stand-in for the amdgpu kernel driver, to be preloaded into one process.
//
// It hands out memory, events and queues, and reports all work as done without running any. That is enough
// for the unchanged ROCm libraries to start, choose code for the GPU, load it and launch kernels. Which GPU
// they see is decided by the topology in /sys, which machine.py writes.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// This is the GPU's gpu_id in the topology.
#define GPU_ID 4242

// Each device is a huge sparse file. Allocations fill it from the start, and these parts lie far behind them.
#define DEVICE_SIZE (1ull << 44)
#define DOORBELL_OFFSET (1ull << 40)
#define EVENT_PAGE_OFFSET (1ull << 41)
#define PAGE 4096ull

static int compute_device = -1; // This is /dev/kfd.
static int render_device = -1;  // This is /dev/dri/renderD128.

static int new_device(void) {
    int descriptor = memfd_create("pretend-device", 0);
    if (descriptor < 0 || ftruncate(descriptor, DEVICE_SIZE) != 0) abort();
    return descriptor;
}

static int open_file(const char *path, int flags, mode_t mode) {
    if (strcmp(path, "/dev/kfd") == 0) return compute_device = new_device();
    if (strcmp(path, "/dev/dri/renderD128") == 0) return render_device = new_device();
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open_file(path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

// Libraries that were built with _FORTIFY_SOURCE call these two.
int __open_2(const char *path, int flags) { return open_file(path, flags, 0); }
int __open64_2(const char *path, int flags) { return open_file(path, flags, 0); }

struct signal {
    int64_t kind;
    _Atomic int64_t value;
};

// Every packet in a queue has this size, and has its type and its signal in these places.
struct packet {
    _Atomic uint16_t header;
    char arguments[54];
    struct signal *completion;
};
_Static_assert(sizeof(struct packet) == 64, "A packet has 64 bytes.");

// A slot has this type until the runtime has filled it.
#define EMPTY_PACKET 1
#define KERNEL_PACKET 2

// This thread is the GPU. It takes each packet off one queue and signals that it is done.
static void *drain_queue(void *argument) {
    const struct kfd_ioctl_create_queue_args *queue = argument;
    struct packet *ring = (void *)queue->ring_base_address;
    _Atomic uint64_t *taken = (void *)queue->read_pointer_address;
    _Atomic uint64_t *written = (void *)queue->write_pointer_address;
    for (;;) {
        struct packet *packet = &ring[*taken % (queue->ring_size / sizeof *ring)];
        if (*taken >= *written || (packet->header & 0xff) == EMPTY_PACKET) {
            usleep(200);
            continue;
        }
        // Some libraries report success although they launched nothing, so machine.py looks for this line.
        if ((packet->header & 0xff) == KERNEL_PACKET) dprintf(STDERR_FILENO, "The pretend GPU got a kernel.\n");
        struct signal *completion = packet->completion;
        packet->header = EMPTY_PACKET;
        ++*taken;
        if (completion) --completion->value;
    }
    return NULL;
}

static void create_queue(struct kfd_ioctl_create_queue_args *queue) {
    static _Atomic uint32_t queues;
    queue->queue_id = queues++;
    queue->doorbell_offset = DOORBELL_OFFSET + queue->queue_id * sizeof(uint64_t);

    struct kfd_ioctl_create_queue_args *copy = malloc(sizeof *copy);
    if (!copy) abort();
    *copy = *queue;
    pthread_t thread;
    if (pthread_create(&thread, NULL, drain_queue, copy) != 0) abort();
}

static void create_event(struct kfd_ioctl_create_event_args *event) {
    static _Atomic uint32_t events;
    event->event_id = event->event_slot_index = ++events;
    event->event_page_offset = EVENT_PAGE_OFFSET;
}

// No event ever fires. The runtime looks at its signals again after each timeout.
static void wait_for_events(struct kfd_ioctl_wait_events_args *wait) {
    usleep(1000);
    wait->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
}

static void read_clocks(struct kfd_ioctl_get_clock_counters_args *clocks) {
    static _Atomic uint64_t ticks;
    clocks->system_clock_freq = 1000000000;
    clocks->gpu_clock_counter = clocks->cpu_clock_counter = clocks->system_clock_counter = ++ticks;
}

static void describe_apertures(struct kfd_ioctl_get_process_apertures_new_args *request) {
    struct kfd_process_device_apertures *apertures = (void *)request->kfd_process_device_apertures_ptr;
    request->num_of_nodes = 1;
    if (!apertures) return;
    *apertures = (struct kfd_process_device_apertures){
        .lds_base = 1ull << 48,
        .lds_limit = (1ull << 48) + UINT32_MAX,
        .scratch_base = 2ull << 48,
        .scratch_limit = (2ull << 48) + UINT32_MAX,
        .gpuvm_base = 1ull << 24,
        .gpuvm_limit = (1ull << 47) - 1,
        .gpu_id = GPU_ID,
    };
}

static void allocate_memory(struct kfd_ioctl_alloc_memory_of_gpu_args *memory) {
    static _Atomic uint64_t next_offset = 1 << 20;
    memory->mmap_offset = atomic_fetch_add(&next_offset, (memory->size + PAGE - 1) / PAGE * PAGE);
    memory->handle = memory->mmap_offset;
}

// A negative mode asks for the host's default. Any process may turn XNACK off, but only some GPUs let it be
// turned on. PRETEND_XNACK is "on", "off" or "never".
static int set_xnack(struct kfd_ioctl_set_xnack_mode_args *mode) {
    const char *host = getenv("PRETEND_XNACK");
    if (!host) abort();
    if (mode->xnack_enabled < 0) mode->xnack_enabled = strcmp(host, "on") == 0;
    if (mode->xnack_enabled && strcmp(host, "never") == 0) {
        errno = EPERM;
        return -1;
    }
    return 0;
}

// Requests are told apart by number alone, because some of their structures have grown over the releases.
static int answer(unsigned number, void *argument) {
    switch (number) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
        *(struct kfd_ioctl_get_version_args *)argument = (struct kfd_ioctl_get_version_args){1, 14};
        break;
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
        create_queue(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
        create_event(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
        wait_for_events(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
        read_clocks(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
        describe_apertures(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
        allocate_memory(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): {
        struct kfd_ioctl_map_memory_to_gpu_args *mapping = argument;
        mapping->n_success = mapping->n_devices;
        break;
    }
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
        return set_xnack(argument);
    }
    return 0;
}

int ioctl(int descriptor, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (descriptor == compute_device) return answer(_IOC_NR(request), argument);
    if (descriptor == render_device) return 0;
    return syscall(SYS_ioctl, descriptor, request, argument);
}

// The rest replaces those functions of libdrm_amdgpu that would talk to the render device.

int amdgpu_device_initialize(int descriptor, uint32_t *major, uint32_t *minor, void **device) {
    // The caller closes its own descriptor.
    render_device = dup(descriptor);
    *major = 3;
    *minor = 57;
    *device = &render_device;
    return 0;
}

int amdgpu_device_deinitialize(void *device) { return 0; }

int amdgpu_device_get_fd(void *device) { return render_device; }

const char *amdgpu_get_marketing_name(void *device) { return "Pretend GPU"; }

// These are the first members of struct amdgpu_gpu_info.
struct gpu_info {
    uint32_t asic_id, chip_revision, external_revision, family;
    uint64_t flags, max_engine_clock, max_memory_clock;
};

int amdgpu_query_gpu_info(void *device, struct gpu_info *info) {
    *info = (struct gpu_info){.asic_id = 0x744c, .family = 145};
    return 0;
}

int amdgpu_query_info(void *device, unsigned query, unsigned size, void *value) {
    memset(value, 0, size);
    return 0;
}
