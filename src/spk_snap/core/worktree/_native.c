/* The stat loop, in which Python's own work outweighs the system calls. It only reads.
 *
 * This module is optional: stat_hashes.py does the same without it.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif
#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "hashes are packed little-endian"
#endif

#define ABSENT UINT64_MAX
#define MOST_THREADS 4
#define ENTRIES_PER_THREAD 1000
#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

#define PRIME_1 0x9E3779B185EBCA87u
#define PRIME_2 0xC2B2AE3D27D4EB4Fu
#define PRIME_3 0x165667B19E3779F9u
#define PRIME_4 0x85EBCA77C2B2AE63u

static uint64_t rotated(uint64_t value, int bits) { return value << bits | value >> (64 - bits); }

static uint64_t mixed(uint64_t sum, uint64_t word) { return rotated(sum + word * PRIME_2, 31) * PRIME_1; }

/* XXH64 with seed 0, for an input of exactly five words. */
static uint64_t xxh64(const uint64_t words[static 5]) {
    const uint64_t lanes[] = {
        mixed(PRIME_1 + PRIME_2, words[0]), mixed(PRIME_2, words[1]), mixed(0, words[2]), mixed(-PRIME_1, words[3]),
    };
    uint64_t sum = rotated(lanes[0], 1) + rotated(lanes[1], 7) + rotated(lanes[2], 12) + rotated(lanes[3], 18);
    for (int at = 0; at < 4; at++) sum = (sum ^ mixed(0, lanes[at])) * PRIME_1 + PRIME_4;
    sum += 5 * sizeof(uint64_t);
    sum = rotated(sum ^ mixed(0, words[4]), 27) * PRIME_1 + PRIME_4;
    sum = (sum ^ sum >> 33) * PRIME_2;
    sum = (sum ^ sum >> 29) * PRIME_3;
    return sum ^ sum >> 32;
}

static uint64_t nanoseconds(struct timespec time) { return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec; }

/* Hashes the same bytes as `stat_hashes.stat_hash`. */
static uint64_t stat_hash(const struct stat *info) {
    const uint64_t fields[] = {
        info->st_mode, info->st_size, nanoseconds(info->st_mtim), nanoseconds(info->st_ctim), info->st_ino,
    };
    return xxh64(fields);
}

/* Copies the name at `*names` and moves past its "/". Returns 0 if it cannot be a name. */
static int next_name(const char **names, char name[static 1025]) {
    size_t length = strcspn(*names, "/");
    if (length == 0 || length > 1024) return 0;
    memcpy(name, *names, length);
    name[length] = '\0';
    *names += length + ((*names)[length] == '/');
    return 1;
}

typedef struct {
    const char *place, *names, *then;
    Py_ssize_t size; /* of `then`, and of `now` */
    uint64_t *now;
    int seen;
} Folder;

typedef struct {
    Folder *folders;
    Py_ssize_t count;
    _Atomic Py_ssize_t next;
} Work;

static int look_at(Folder *folder) {
    struct stat info;
    char name[1025];
    const char *names = folder->names;
    int fd = folder->size > 0 && folder->size % 8 == 0 ? open(folder->place, OPEN_FOLDER) : -1;
    if (fd < 0) return 0;
    int good = fstat(fd, &info) == 0;
    if (good) folder->now[0] = stat_hash(&info);
    for (Py_ssize_t at = 1; good && at < folder->size / 8; at++) {
        if (!next_name(&names, name)) {
            good = 0;
        } else if (fstatat(fd, name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
            folder->now[at] = stat_hash(&info);
        } else {
            folder->now[at] = ABSENT;
            good = errno == ENOENT;
        }
    }
    close(fd);
    return good && *names == '\0';
}

static void *work_off(void *shared) {
    Work *work = shared;
    for (Py_ssize_t at; (at = atomic_fetch_add(&work->next, 1)) < work->count;)
        work->folders[at].seen = look_at(&work->folders[at]);
    return NULL;
}

static void work_off_together(Work *work, Py_ssize_t entries) {
    pthread_t helpers[MOST_THREADS];
    sigset_t all, before;
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    int started = 0;
    sigfillset(&all); /* Signals are the caller's. */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started + 1 < Py_MIN(Py_MIN(cores, MOST_THREADS), entries / ENTRIES_PER_THREAD) &&
           pthread_create(&helpers[started], NULL, work_off, work) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    work_off(work);
    while (started) pthread_join(helpers[--started], NULL);
}

static PyObject *changed(PyObject *module, PyObject *arguments) {
    PyObject *listed, *found = NULL;
    if (!PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &listed)) return NULL;
    Work work = {PyMem_Calloc(PyTuple_GET_SIZE(listed) + 1, sizeof(Folder)), PyTuple_GET_SIZE(listed), 0};
    uint64_t *hashes = NULL;
    Py_ssize_t entries = 0;
    if (!work.folders) return PyErr_NoMemory();
    for (Py_ssize_t at = 0; at < work.count; at++) {
        Folder *folder = &work.folders[at];
        PyObject *item = PyTuple_GET_ITEM(listed, at), *place, *names, *then;
        if (!PyArg_ParseTuple(item, "SSS", &place, &names, &then)) goto done;
        *folder = (Folder){PyBytes_AS_STRING(place), PyBytes_AS_STRING(names), PyBytes_AS_STRING(then)};
        int has_nul = strlen(folder->place) != (size_t)PyBytes_GET_SIZE(place) ||
                      strlen(folder->names) != (size_t)PyBytes_GET_SIZE(names);
        folder->size = has_nul ? 0 : PyBytes_GET_SIZE(then);
        entries += folder->size / 8;
    }
    if (!(hashes = PyMem_Calloc(entries + 1, 8))) {
        PyErr_NoMemory();
        goto done;
    }
    for (Py_ssize_t at = 0, used = 0; at < work.count; used += work.folders[at++].size / 8)
        work.folders[at].now = hashes + used;
    Py_BEGIN_ALLOW_THREADS
    work_off_together(&work, entries);
    Py_END_ALLOW_THREADS
    found = PyDict_New();
    for (Py_ssize_t at = 0; found && at < work.count; at++) {
        Folder *folder = &work.folders[at];
        if (folder->seen && memcmp(folder->now, folder->then, folder->size) == 0) continue;
        PyObject *number = PyLong_FromSsize_t(at);
        PyObject *now = PyBytes_FromStringAndSize((char *)folder->now, folder->seen ? folder->size : 0);
        if (!number || !now || PyDict_SetItem(found, number, now) < 0) Py_CLEAR(found);
        Py_XDECREF(number);
        Py_XDECREF(now);
    }
done:
    PyMem_Free(hashes);
    PyMem_Free(work.folders);
    return found;
}

static PyMethodDef methods[] = {
    {"changed", changed, METH_VARARGS, NULL},
    {NULL},
};
static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED}, /* It keeps no state, and its arguments are immutable. */
#endif
    {0, NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", NULL, 0, methods, slots};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
