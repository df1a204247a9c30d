/* The two loops in which Python's own work outweighs the system calls. Both only read.
 *
 * This module is optional: worktree/prints.py and worktree/reader.py do the same without it.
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
#ifndef O_NOATIME
#define O_NOATIME 0
#endif
#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "prints are packed little-endian"
#endif

#define ABSENT (-1)
#define MOST_THREADS 4
#define ENTRIES_PER_THREAD 1000
#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define OPEN_FILE (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

static __int128 nanoseconds(struct timespec time) { return (__int128)time.tv_sec * 1000000000 + time.tv_nsec; }

/* What hash() gives for the tuple `prints.identity`. Python checks that before it uses this module. */
static int64_t fingerprint(const struct stat *info) {
    const __int128 fields[] = {
        info->st_mode, info->st_size, nanoseconds(info->st_mtim), nanoseconds(info->st_ctim), info->st_ino,
    };
    const uint64_t seed = 2870177450012600261u;
    uint64_t sum = seed;
    for (int at = 0; at < 5; at++) {
        int64_t lane = (int64_t)(fields[at] % (((int64_t)1 << 61) - 1));
        sum += (uint64_t)(lane == -1 ? -2 : lane) * 14029467366897019727u;
        sum = (sum << 31 | sum >> 33) * 11400714785074694791u;
    }
    sum += 5 ^ seed ^ 3527539;
    return sum == (uint64_t)-1 ? 1546275796 : (int64_t)sum;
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
    int64_t *now;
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
    if (good) folder->now[0] = fingerprint(&info);
    for (Py_ssize_t at = 1; good && at < folder->size / 8; at++) {
        if (!next_name(&names, name)) {
            good = 0;
        } else if (fstatat(fd, name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
            folder->now[at] = fingerprint(&info);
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
    int64_t *prints = NULL;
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
    if (!(prints = PyMem_Calloc(entries + 1, 8))) {
        PyErr_NoMemory();
        goto done;
    }
    for (Py_ssize_t at = 0, used = 0; at < work.count; used += work.folders[at++].size / 8)
        work.folders[at].now = prints + used;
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
    PyMem_Free(prints);
    PyMem_Free(work.folders);
    return found;
}

typedef struct {
    const char *name;
    Py_ssize_t size;
    long long print;
    char *data;
    int whole;
} File;

static int read_whole(int folder, File *file) {
    struct stat info;
    int fd = openat(folder, file->name, OPEN_FILE | O_NOATIME);
    if (fd < 0 && errno == EPERM) fd = openat(folder, file->name, OPEN_FILE);
    if (fd < 0) return 0;
    /* One byte more shows a file that is longer than its stat says. A bytes object has room for it. */
    int whole = read(fd, file->data, file->size + 1) == file->size && fstat(fd, &info) == 0 &&
                fingerprint(&info) == file->print;
    close(fd);
    return whole;
}

static PyObject *read_files(PyObject *module, PyObject *arguments) {
    const char *place;
    PyObject *wanted;
    if (!PyArg_ParseTuple(arguments, "yO!", &place, &PyTuple_Type, &wanted)) return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(wanted);
    File *files = PyMem_Calloc(count + 1, sizeof(File));
    PyObject *found = files ? PyList_New(count) : PyErr_NoMemory();
    for (Py_ssize_t at = 0; found && at < count; at++) {
        File *file = &files[at];
        PyObject *data = NULL;
        if (PyArg_ParseTuple(PyTuple_GET_ITEM(wanted, at), "ynL", &file->name, &file->size, &file->print))
            /* The empty bytes object is shared, and must not be written to. */
            data = file->size ? PyBytes_FromStringAndSize(NULL, file->size) : Py_NewRef(Py_None);
        if (!data) {
            Py_CLEAR(found);
            break;
        }
        PyList_SET_ITEM(found, at, data);
        file->data = file->size ? PyBytes_AS_STRING(data) : NULL;
    }
    if (found) {
        Py_BEGIN_ALLOW_THREADS
        int folder = open(place, OPEN_FOLDER);
        for (Py_ssize_t at = 0; folder >= 0 && at < count; at++)
            files[at].whole = files[at].data && read_whole(folder, &files[at]);
        if (folder >= 0) close(folder);
        Py_END_ALLOW_THREADS
        for (Py_ssize_t at = 0; at < count; at++)
            if (!files[at].whole) PyList_SetItem(found, at, Py_NewRef(Py_None));
    }
    PyMem_Free(files);
    return found;
}

static PyMethodDef methods[] = {
    {"changed", changed, METH_VARARGS, NULL},
    {"read_files", read_files, METH_VARARGS, NULL},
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
