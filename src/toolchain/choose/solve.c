#include "toolchain/choose/solve.h"

// `toolkit` is NULL for a build without CUDA.
static SolverAnswer judge_compiler(Arena *arena, const Inventory *inventory, const Wishes *wishes,
                                   const Toolkit *toolkit, const CompilerCandidate *candidate) {
    const HostCompiler *compiler = candidate->facts;
    if (!pin_admits_compiler(&wishes->compiler, candidate)) return UNSOLVABLE;
    if (!compiler) return WANT_COMPILER_FACTS;
    if (compiler_objection(arena, inventory, wishes, compiler).code) return UNSOLVABLE;
    if (!toolkit || !wishes->compiles_cuda) return SOLVED;
    if (pair_objection(arena, inventory, wishes, toolkit, compiler).code) return UNSOLVABLE;
    const Trial *trial = trial_of(inventory, toolkit, compiler, wishes->trial);
    if (!wishes->confirms && !pair_is_risky(wishes, toolkit, compiler))
        return trial ? SOLVED : WANT_KNOWN_TRIAL;
    return trial && trial->ran ? SOLVED : WANT_TRIAL;
}

static SolverAnswer solve_compiler(Arena *arena, const Inventory *inventory, const Wishes *wishes,
                                   const Toolkit *toolkit, bool allow_drawback, Solution *solution) {
    EACH(i, inventory->compilers) {
        const CompilerCandidate *candidate = &inventory->compilers.items[i];
        SolverAnswer answer = judge_compiler(arena, inventory, wishes, toolkit, candidate);
        const char *drawback =
            answer == SOLVED ? pair_drawback(arena, inventory, wishes, toolkit, candidate->facts) : NULL;
        if (answer == UNSOLVABLE || (drawback && !allow_drawback)) continue;
        if (drawback) strs_add(arena, &solution->fit.notes, drawback);
        solution->compiler = i;
        return answer;
    }
    bool only_named = wishes->compiler.origin && !wishes->compiler.family;
    return inventory->has_all_compilers || only_named ? UNSOLVABLE : WANT_ALL_COMPILERS;
}

typedef enum { NO_DRAWBACK, TOOLKIT_DRAWBACK, ANY_DRAWBACK } Tolerance;

static Solution solve_toolkit(Arena *arena, const Inventory *inventory, const Wishes *wishes,
                              Tolerance tolerance) {
    EACH(i, inventory->toolkits) {
        const ToolkitCandidate *candidate = &inventory->toolkits.items[i];
        Solution solution = {.answer = WANT_TOOLKIT_FACTS, .toolkit = i};
        if (!pin_admits_toolkit(&wishes->toolkit, candidate)) continue;
        if (!candidate->facts) return solution;
        solution.fit = toolkit_fit(arena, inventory, wishes, candidate->facts);
        if (solution.fit.objection.code || (solution.fit.drawback && tolerance == NO_DRAWBACK)) continue;
        solution.answer =
            solve_compiler(arena, inventory, wishes, candidate->facts, tolerance == ANY_DRAWBACK, &solution);
        if (solution.answer != UNSOLVABLE) return solution;
    }
    bool only_named = wishes->toolkit.origin && !wishes->toolkit.version_parts;
    return (Solution){.answer = inventory->has_all_toolkits || only_named ? UNSOLVABLE : WANT_ALL_TOOLKITS};
}

Solution solve(Arena *arena, const Inventory *inventory, const Wishes *wishes) {
    Solution solution = {.answer = UNSOLVABLE};
    if (!wishes->uses_cuda)
        solution.answer = solve_compiler(arena, inventory, wishes, NULL, false, &solution);
    for (int tolerance = NO_DRAWBACK;
         wishes->uses_cuda && tolerance <= ANY_DRAWBACK && solution.answer == UNSOLVABLE; tolerance++)
        solution = solve_toolkit(arena, inventory, wishes, (Tolerance)tolerance);
    return solution;
}
