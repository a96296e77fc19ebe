# Keep in step with packaging/setup.sh, which fills this folder.
if(DEFINED ENV{VRAMSCOPE_CACHE})
    set(cache "$ENV{VRAMSCOPE_CACHE}")
elseif(DEFINED ENV{XDG_CACHE_HOME})
    set(cache "$ENV{XDG_CACHE_HOME}/vramscope")
else()
    set(cache "$ENV{HOME}/.cache/vramscope")
endif()
set(VRAMSCOPE_CACHE "${cache}" CACHE PATH "Where packaging/setup.sh keeps PyTorch and NVIDIA's headers")
