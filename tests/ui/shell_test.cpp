// What is around the views: menus, copying, remembered layout, colours and the sample.
#include <QtTest/qtest.h>
#include <QtTest/qtest_widgets.h>

#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QMenuBar>
#include <QRegularExpression>
#include <QSignalSpy>
#include <QSplitter>
#include <QTabBar>
#include <QTableView>
#include <QTextBrowser>
#include <QToolBar>
#include <QVector3D>

#include "core/report/csv.h"
#include "tests/ui/window_driver.h"
#include "ui/panels/headline_bar.h"
#include "ui/plots/theme.h"
#include "ui/shell/settings/recent_files.h"

using namespace vramscope;
using testing::WindowDriver;

namespace {

const QString kSnapshot = VRAMSCOPE_SOURCE "/tests/fuzz/seeds/pickle/snapshot.pickle";
const QString kLeakingLine = "confidences.append(logits[0].detach().softmax(-1))";

void choose(WindowDriver& user, const char* name, const QString& text) {
    auto& menu = user.find<QMenu>(name);
    menu.popup({});
    for (QAction* action : menu.actions()) {
        if (action->text().remove('&') == text)
            return QTest::mouseClick(&menu, Qt::LeftButton, {}, menu.actionGeometry(action).center());
    }
    qFatal("There is no entry \"%s\".", qPrintable(text));
}

QString copied(WindowDriver& user, const char* action) {
    QApplication::clipboard()->clear();
    user.find<QAction>(action).trigger();
    return QApplication::clipboard()->text();
}

using Vision = std::array<float, 9>;

/// Normal sight, then full protanopia, deuteranopia and tritanopia after Machado, Oliveira and Fernandes
/// (2009).
const std::array<Vision, 4> kVisions{
    Vision{1, 0, 0, 0, 1, 0, 0, 0, 1},
    {0.152286F, 1.052583F, -0.204868F, 0.114503F, 0.786281F, 0.099216F, -0.003882F, -0.048116F, 1.051998F},
    {0.367322F, 0.860646F, -0.227968F, 0.280085F, 0.672501F, 0.047413F, -0.011820F, 0.042940F, 0.968881F},
    {1.255528F, -0.076749F, -0.178779F, -0.078411F, 0.930809F, 0.147602F, 0.004733F, 0.691367F, 0.303900F}};

QVector3D labOf(const QColor& color, const Vision& vision) {
    const auto linear = [](float v) {
        return v <= 0.04045F ? v / 12.92F : std::pow((v + 0.055F) / 1.055F, 2.4F);
    };
    const QVector3D light(linear(color.redF()), linear(color.greenF()), linear(color.blueF()));
    QVector3D seen;
    for (std::size_t row = 0; row < 3; ++row) {
        const QVector3D weights(vision[3 * row], vision[3 * row + 1], vision[3 * row + 2]);
        seen[static_cast<int>(row)] = std::clamp(QVector3D::dotProduct(weights, light), 0.0F, 1.0F);
    }
    const auto axis = [&seen](QVector3D weights, float white) {
        const float share = QVector3D::dotProduct(weights, seen) / white;
        return share > 0.008856F ? std::cbrt(share) : 7.787F * share + 16.0F / 116;
    };
    const float y = axis({0.2126F, 0.7152F, 0.0722F}, 1);
    return {116 * y - 16, 500 * (axis({0.4124F, 0.3576F, 0.1805F}, 0.9505F) - y),
            200 * (y - axis({0.0193F, 0.1192F, 0.9505F}, 1.089F))};
}

/// The least CIE76 distance between any two, to any eye.
float leastDistance(const QList<QColor>& colors) {
    float least = 100;
    for (const Vision& vision : kVisions) {
        for (qsizetype i = 0; i < colors.size(); ++i) {
            for (qsizetype j = 0; j < i; ++j)
                least = std::min(least, labOf(colors[i], vision).distanceToPoint(labOf(colors[j], vision)));
        }
    }
    return least;
}

} // namespace

class ShellTest : public QObject {
    Q_OBJECT

    QTemporaryDir home_;

private slots:
    void initTestCase() { testing::keepSettingsIn(home_); }
    void cleanup() { QSettings().clear(); }

    void theSampleOpensFromTheStartPageAndLeadsToItsLeak() {
        WindowDriver user;
        user.clickButton("Try the sample: a training job with a leak");
        QTRY_VERIFY(user.headlines().contains("train.py:"));
        user.find<QAction>("nextFinding").trigger();
        QTRY_VERIFY(copied(user, "copyStack").contains("in log_confidence\n    " + kLeakingLine + "\n"));
        QVERIFY(copied(user, "copyFindings").contains(kLeakingLine));
        QVERIFY(ui::recent_files::list().isEmpty());
    }

    void aTableIsCopiedWholeOrByRow() {
        WindowDriver user;
        user.window.commands().open({kSnapshot});
        QTRY_VERIFY(!user.tableRows().isEmpty());
        const QStringList lines = copied(user, "copyTable").split('\n', Qt::SkipEmptyParts);
        QCOMPARE(lines.size(), 1 + user.tableRows().size());
        QCOMPARE(lines[0].count('\t'), lines[1].count('\t'));
        QCOMPARE(lines[1].split('\t')[1], user.tableRows()[0].split('|')[1]);
        auto& table = user.find<QTableView>("table");
        QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, {30, 8});
        QCOMPARE(copied(user, "copy"), lines[1] + "\n");
    }

    void aCopiedNameStaysOneCellOfText() {
        for (const char* name : {"=1+1", "\"=1+1\"", "a\t=1+1\n=2"}) {
            Table table;
            table.names.push_back({name, name});
            const QString row = QString::fromStdString(tabbedRow(table, {})).chopped(1);
            QVERIFY2(!row.contains(QRegularExpression("^[\"=]|[\t\n]")), qPrintable(row));
        }
    }

    void theViewMenuAndTheControlsAgree() {
        WindowDriver user;
        user.window.commands().open({kSnapshot});
        choose(user, "curves", "reserved");
        QVERIFY(!user.find<QCheckBox>("reserved").isChecked());
        choose(user, "colorings", "By stream");
        QCOMPARE(user.find<QComboBox>("coloring").currentText(), "By stream");
        choose(user, "axes", "Operator or event index");
        QCOMPARE(user.find<QComboBox>("axis").currentText(), "x: event index");
    }

    void everyButtonOfTheToolbarIsInAMenuAndNoKeyHasTwoMeanings() {
        WindowDriver user;
        QSet<QAction*> entries;
        for (const QMenu* menu : user.window.menuBar()->findChildren<QMenu*>()) {
            QString mnemonics;
            for (QAction* action : menu->actions()) {
                entries << action;
                const QString key = QKeySequence::mnemonic(action->text()).toString().right(1);
                QVERIFY2(key.isEmpty() || !mnemonics.contains(key), qPrintable(action->text()));
                mnemonics += key;
            }
        }
        for (QAction* action : user.find<QToolBar>().actions())
            QVERIFY2(action->text().isEmpty() || entries.contains(action), qPrintable(action->text()));
        QSet<QKeySequence> taken;
        for (const QAction* action : entries) {
            QVERIFY2(action->shortcut().isEmpty() || !taken.contains(action->shortcut()),
                     qPrintable(action->text()));
            taken << action->shortcut();
        }
    }

    void layoutAndRecentFilesComeBackAndTheLayoutCanBeReset() {
        const auto shareOfDetails = [](WindowDriver& user) {
            QTest::qWait(50);
            const QList<int> sizes = user.find<QSplitter>("details").sizes();
            return qRound(20.0 * sizes[1] / (sizes[0] + sizes[1])) * 5;
        };
        {
            WindowDriver user;
            user.window.commands().open({kSnapshot});
            QCOMPARE(shareOfDetails(user), 30);
            QSplitterHandle* handle = user.find<QSplitter>("details").handle(1);
            QTest::mousePress(handle, Qt::LeftButton);
            QTest::mouseMove(handle, handle->rect().center() - QPoint(230, 0));
            QTest::mouseRelease(handle, Qt::LeftButton);
            QCOMPARE(shareOfDetails(user), 50);
            user.window.resize(1300, 800);
            QVERIFY(user.window.close());
        }
        QCOMPARE(ui::MainWindow().size(), QSize(1300, 800));
        QCOMPARE(ui::recent_files::list(), {kSnapshot});
        WindowDriver user;
        user.window.commands().open({kSnapshot});
        QCOMPARE(shareOfDetails(user), 50);
        user.find<QAction>("resetLayout").trigger();
        QCOMPARE(shareOfDetails(user), 30);
    }

    void aWorkerThatRunsOutOfMemoryGetsASentence() {
        WindowDriver user;
        user.window.commands().open({kSnapshot});
        const QLabel& failure = user.find<QLabel>("failure");
        QVERIFY(!failure.isVisible());
        ui::LatestJob job;
        const QSignalSpy failures(&job, &ui::LatestJob::failed);
        int delivered = 0;
        const auto deliver = [&delivered](int value) { delivered = value; };
        job.submit([]() -> int { throw std::bad_alloc(); }, deliver);
        QTRY_VERIFY(failure.isVisible() && failure.text().contains("not enough free memory"));
        QCOMPARE(failures.size(), 1);
        job.submit([] { return 7; }, deliver);
        QTRY_COMPARE(delivered, 7);
        user.window.commands().open({kSnapshot});
        QVERIFY(!failure.isVisible());
    }

    void theAppearanceReachesEveryWidgetAndGoesBack() {
        WindowDriver user;
        user.window.commands().open({kSnapshot});
        QTRY_VERIFY(user.headlines().contains("#000000"));
        const auto darkWidgets = [&user] {
            const auto widgets = user.window.findChildren<QWidget*>();
            return static_cast<double>(
                       std::count_if(widgets.begin(), widgets.end(),
                                     [](const QWidget* widget) {
                                         return widget->palette().windowText().color().lightness() > 128;
                                     })) /
                   static_cast<double>(widgets.size());
        };
        choose(user, "appearances", "Dark");
        QTRY_COMPARE(darkWidgets(), 1.0);
        QTRY_VERIFY(!user.headlines().contains("#000000"));
        choose(user, "appearances", "As the system");
        QTRY_VERIFY(user.headlines().contains("#000000"));
    }

    void coloursThatStandTogetherDifferToColourBlindEyes() {
        for (const QColor& background : {QColor(Qt::white), QColor(Qt::black)}) {
            const ui::Theme theme{QPalette(background)};
            QList<QColor> groups;
            for (int color = -1; color < ui::Theme::kGroupColors; ++color) groups << theme.forGroup(color);
            QVERIFY(leastDistance(groups) > 10);
            QVERIFY(leastDistance({theme.of(ui::Series::Allocated), theme.of(ui::Series::Active),
                                   theme.of(ui::Series::Reserved), theme.prediction}) > 10);
            QVERIFY(leastDistance({theme.of(PhaseKind::Forward), theme.of(PhaseKind::Backward),
                                   theme.of(PhaseKind::Optimizer)}) > 10);
        }
    }
};

QTEST_MAIN(ShellTest)
#include "shell_test.moc"
