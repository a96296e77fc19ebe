#pragma once

/// For a small variable that hooks read on every call. Between two calls the job pushes most of our pages out
/// of the processor's caches, so each further page that a hook touches costs more than its own work.
#define VRAMSCOPE_HOT_DATA [[gnu::section(".data.hot")]]
