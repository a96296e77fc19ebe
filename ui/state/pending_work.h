#pragma once

#include <QTimer>
#include <functional>

namespace vramscope::ui {

/// Something that will still change what the window shows. It lives on the GUI thread.
class PendingWork {
public:
    PendingWork(const PendingWork&) = delete;
    PendingWork& operator=(const PendingWork&) = delete;

    /// Returns once all of it is done, with the work and the layout that it has caused in turn. Meanwhile the
    /// user's input waits, and a live recording does not grow.
    static void finishAll();

protected:
    PendingWork();
    virtual ~PendingWork();

private:
    virtual bool isPending() const = 0;
    virtual void finishNow() = 0;
};

/// Puts an action off, so that many requests for it make one.
class Delay : public QTimer, private PendingWork {
public:
    explicit Delay(std::function<void()> action);

private:
    bool isPending() const override { return isActive(); }
    void finishNow() override;

    std::function<void()> action_;
};

} // namespace vramscope::ui
