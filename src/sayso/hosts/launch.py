"""The installed hook's entry point, `python -I -S launch.py HOST`. It is compiled at every start: keep it short."""

import gc
import os
import sys

if __name__ == "__main__":
    gc.disable()
    try:
        sys.path.append(__file__.rsplit("/", 3)[0])
        from sayso.loading import PackageFinder

        sys.meta_path.insert(0, PackageFinder())
        from sayso.hosts import hook

        sys.meta_path.append(hook.DeferredSiteFinder())
        status = hook.main(sys.argv[1:])
    except BaseException as error:
        # Every host treats this exit status, with a reason on stderr, as a denial.
        status = 2
        os.write(2, f"sayso could not start ({error!a}). Run `sayso doctor`.\n".encode())
    os._exit(status)
