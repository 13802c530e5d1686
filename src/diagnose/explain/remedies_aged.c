// Remedies for aged code, from the tables of the repairs, so that none is promised that cuweld does not make.
#include "diagnose/explain/symptoms.h"

#include "repair/names.h"
#include "repair/repairs.h"

#define BY_INSTALL "install the project with `cuweld install`, which repairs such code as it builds"

static bool is_listed(const char *names, const char *headers, const char *scope, const char *name) {
    return list_has_name(names, bytes_of(scope), bytes_of(name)) ||
           list_has_name(headers, bytes_of(scope), bytes_of(name));
}

static const Repair *repair_for(const char *scope, const char *name) {
    for (size_t i = 0; i < REPAIR_COUNT; i++)
        if (is_listed(REPAIRS[i].names, REPAIRS[i].headers, scope, name)) return &REPAIRS[i];
    return NULL;
}

static bool repairs_had_their_turn(Case *c) { return c->toolchain || case_has(c, "error[%]:"); }

bool remedy_aged_code(Case *c) {
    return repairs_had_their_turn(c) || case_remedy(c, "%s; or " BY_INSTALL, c->finding.remedy);
}

bool offer_repair(Case *c, const char *scope, const char *name) {
    return !repair_for(scope, name) || remedy_aged_code(c);
}

bool remedy_by_porting(Case *c, const char *scope, const char *name) {
    for (size_t i = 0; i < PORTING_COUNT; i++) {
        const Porting *porting = &PORTINGS[i];
        if (!is_listed(porting->names, porting->headers, scope, name)) continue;
        c->finding.code = porting->code;
        case_cause(c, "%s has removed %s%s%s", porting->code == ERR_TORCH_API_REMOVED ? "torch" : "CUDA",
                   scope, *scope ? "::" : "", name);
        return case_remedy(c, "%s", porting->advice);
    }
    return false;
}

bool remedy_by_repair(Case *c, const char *scope, const char *name) {
    const Repair *repair = repair_for(scope, name);
    if (!repair) return false;
    const char *include = str_format(c->arena, "#include <%s>", repair->name);
    if (repair->text && str_starts(repair->text, include)) {
        c->finding.code = ERR_COMPILE_FAILED;
        case_cause(c,
                   "%s%s%s is declared in <%s>, which this file does not include and older tools brought in "
                   "by accident",
                   scope, *scope ? "::" : "", name, repair->name);
        return case_remedy(c, "add `%s`", include) && remedy_aged_code(c);
    }
    if (repairs_had_their_turn(c)) return false;
    c->finding.code = str_starts(repair->note, "CUDA") ? ERR_CUDA_API_REMOVED : ERR_TORCH_API_REMOVED;
    c->finding.cause = str_slice(c->arena, repair->note, strcspn(repair->note, ";"));
    return case_remedy(c, BY_INSTALL);
}
