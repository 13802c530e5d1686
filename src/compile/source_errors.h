// A failure on the tuned path sends the unit to the stock command, whose message is then the one shown.
// That takes a stock build's time, so the commonest mistakes, which narrowing cannot have caused, are
// reported at once: broken syntax, and a name that nothing declared even before narrowing.
#pragma once

#include "compile/plan_build.h"

bool is_source_error(const UnitBuild *unit, const Step *step);
// Whether it printed a warning that a comment or a macro in the source might have silenced.
bool has_doubtful_warning(const Step *step);
