#include "app/cli/top/terminal.h"

#include <langinfo.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"

// Its macros would replace members such as erase() and move() in the files that are compiled with this one.
#define NCURSES_NOMACROS
#include <curses.h>

namespace vramscope::cli::top {
namespace {

constexpr std::array kFatalSignals{SIGQUIT, SIGILL,  SIGABRT, SIGFPE,  SIGSEGV,
                                   SIGBUS,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

// For the handler of those, which may not call ncurses.
termios originalModes;
std::string leavingText;

void restoreAndDie(int number) {
    [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, leavingText.data(), leavingText.size());
    tcsetattr(STDIN_FILENO, TCSANOW, &originalModes);
    std::signal(number, SIG_DFL);
    raise(number);
}

void watchFatalSignals() {
    leavingText.clear();
    for (const char* capability : {"sgr0", "cnorm", "rmkx", "rmcup"}) {
        const char* text = tigetstr(capability);
        const std::string_view codes = text != nullptr ? text : "";
        leavingText += codes.substr(0, codes.find("$<")); // What follows is a delay.
    }
    for (const int number : kFatalSignals) std::signal(number, restoreAndDie);
}

/// The wheel's ncurses knows only the folder that it was built in. And ssh may bring the name of a terminal
/// that this machine has never heard of, which is then most likely a kind of xterm.
SCREEN* openScreen() {
    const char* given = std::getenv("TERMINFO_DIRS");
    const std::string folders =
        std::string(given != nullptr ? given : "") + ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo";
    setenv("TERMINFO_DIRS", folders.c_str(), 1);
    SCREEN* screen = newterm(nullptr, stdout, stdin);
    return screen != nullptr ? screen : newterm("xterm", stdout, stdin);
}

/// One character for each, so that columns stay in line.
std::string inAscii(std::string_view text) {
    static const std::map<std::string_view, char> kAlike{
        {"█", '#'}, {"▇", '#'}, {"▆", '#'}, {"▅", '='}, {"▄", '='}, {"▃", '='},
        {"▂", '_'}, {"▁", '_'}, {"▒", '+'}, {"░", '.'}, {"│", '|'}, {"·", '|'},
        {"…", '~'}, {"≈", '~'}, {"≥", '>'}, {"→", '>'}, {"×", 'x'}, {"µ", 'u'}};
    std::string ascii;
    for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
        length = std::max<std::size_t>(1, utf8Length(text));
        const auto alike = kAlike.find(text.substr(0, length));
        ascii += length == 1 ? text[0] : alike != kAlike.end() ? alike->second : '?';
    }
    return ascii;
}

attr_t attributesOf(Style style) {
    const auto colour = static_cast<attr_t>(COLOR_PAIR(static_cast<int>(style)));
    switch (style) {
    case Style::Bar:
        return A_REVERSE;
    case Style::Heading:
        return A_BOLD;
    case Style::Alarm:
        return A_BOLD | colour;
    case Style::Curve:
        return colour;
    case Style::Faint:
        return A_DIM;
    default:
        return A_NORMAL;
    }
}

} // namespace

bool Terminal::isThere() {
    return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
}

Terminal::Terminal() {
    std::setlocale(LC_CTYPE, "");
    isUtf8_ = std::string_view(nl_langinfo(CODESET)) == "UTF-8";
    tcgetattr(STDIN_FILENO, &originalModes);
    if (openScreen() == nullptr)
        throw Error(
            "This machine has no description of your terminal, nor of xterm. Install ncurses-base, or use "
            "`vramscope inspect`.");
    if (tigetstr("cup") == nullptr) {
        endwin();
        throw Error(
            "This terminal cannot move its cursor. Set TERM to one that can, or use `vramscope inspect`.");
    }
    watchFatalSignals();
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    set_escdelay(50);
    const char* noColour = std::getenv("NO_COLOR");
    if (has_colors() && (noColour == nullptr || *noColour == '\0') && start_color() == OK &&
        use_default_colors() == OK) {
        init_pair(static_cast<short>(Style::Alarm), COLOR_RED, -1);
        init_pair(static_cast<short>(Style::Curve), COLOR_CYAN, -1);
    }
}

Terminal::~Terminal() {
    endwin();
    for (const int number : kFatalSignals) std::signal(number, SIG_DFL);
}

Size Terminal::size() {
    return {static_cast<std::size_t>(std::max(1, getmaxx(stdscr))),
            static_cast<std::size_t>(std::max(1, getmaxy(stdscr)))};
}

void Terminal::show(const Lines& lines) const {
    const auto [columns, rows] = size();
    werase(stdscr);
    // What a line spills into the next is cleared when that one is drawn.
    for (std::size_t row = 0; row < rows; ++row) {
        wmove(stdscr, static_cast<int>(row), 0);
        wclrtobot(stdscr);
        if (row >= lines.size()) break;
        const std::string text = printable(validUtf8(lines[row].text)) +
                                 std::string(lines[row].style == Style::Bar ? columns : 0, ' ');
        wattrset(stdscr, static_cast<int>(attributesOf(lines[row].style)));
        waddstr(stdscr, (isUtf8_ ? text : inAscii(text)).c_str());
    }
    wrefresh(stdscr);
}

int Terminal::waitForKey(std::chrono::milliseconds limit) {
    // ncurses follows a resize by itself only if its first try at a screen has succeeded.
    if (winsize now{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &now) == 0 && now.ws_row > 0 &&
                       is_term_resized(now.ws_row, now.ws_col)) {
        resizeterm(now.ws_row, now.ws_col);
        clearok(curscr, true);
    }
    wtimeout(stdscr, static_cast<int>(limit.count()));
    switch (const int key = wgetch(stdscr)) {
    case KEY_UP:
        return kUp;
    case KEY_DOWN:
        return kDown;
    case KEY_PPAGE:
        return kPageUp;
    case KEY_NPAGE:
        return kPageDown;
    case KEY_ENTER:
    case '\r':
        return kEnter;
    case KEY_LEFT:
    case KEY_BACKSPACE:
        return kEscape;
    default:
        return key == ERR || key >= KEY_MIN ? kNoKey : key;
    }
}

bool Terminal::hasHungUp() {
    pollfd input{STDIN_FILENO, 0, 0};
    return poll(&input, 1, 0) == 1;
}

} // namespace vramscope::cli::top
