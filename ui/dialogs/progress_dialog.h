#pragma once

#include <QString>
#include <functional>

#include "core/base/progress.h"

class QWidget;

namespace vramscope::ui {

/// Runs `work` on another thread. Meanwhile the window keeps drawing, takes no input, and shows `label` if it
/// takes long. With `progress`, it shows that too and offers to cancel. False if it was cancelled, or if it
/// failed, which is shown.
bool attempt(QWidget* parent, const QString& label, const std::function<void()>& work,
             Progress* progress = nullptr);

} // namespace vramscope::ui
