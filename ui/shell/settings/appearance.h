// Light or dark, whatever the desktop is.
#pragma once

namespace vramscope::ui {

enum class Appearance { System, Light, Dark };

Appearance chosenAppearance();
/// Applies it, and remembers it for later runs.
void chooseAppearance(Appearance appearance);

} // namespace vramscope::ui
