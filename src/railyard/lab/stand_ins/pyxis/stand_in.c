/* The lab's stand-in for Pyxis: a real SPANK plugin that starts each task through the stand-in for Enroot. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include <slurm/spank.h>

SPANK_PLUGIN(pyxis, 1)

enum { IMAGE, MOUNTS, WORKDIR };
static const char *given[] = {"", "", "/"};

static int keep(int which, const char *value, int remote)
{
    given[which] = strdup(value);
    return 0;
}

static struct spank_option options[] = {
    {"container-image", "PATH", "[stand-in for pyxis] a squash file", 1, IMAGE, keep},
    {"container-mounts", "SRC:DST[,SRC:DST...]", "[stand-in for pyxis] bind mounts", 1, MOUNTS, keep},
    {"container-workdir", "PATH", "[stand-in for pyxis] the working directory", 1, WORKDIR, keep},
};

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    for (int i = 0; i < argc; i++) {
        if (!strncmp(argv[i], "runtime_path=", 13)) {
            /* Like Pyxis, it creates only the last part of that path. */
            if (spank_context() == S_CTX_SLURMD && mkdir(argv[i] + 13, 0755) && errno != EEXIST) {
                slurm_error("stand-in for pyxis: cannot create %s", argv[i]);
                return -1;
            }
        } else if (strcmp(argv[i], "container_scope=job") && strcmp(argv[i], "container_scope=global")) {
            slurm_error("stand-in for pyxis: unknown setting %s", argv[i]);
            return -1;
        }
    }
    for (int i = IMAGE; i <= WORKDIR; i++)
        spank_option_register(spank, &options[i]);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    const char *prefix[] = {"/usr/bin/enroot", "run-task", given[IMAGE], given[MOUNTS], given[WORKDIR]};

    return *given[IMAGE] ? spank_prepend_task_argv(spank, 5, prefix) : 0;
}
