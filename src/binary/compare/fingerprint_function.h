// The part for one x86-64 function.
#pragma once

#include "binary/compare/exceptions.h"
#include "binary/compare/fingerprint.h"
#include "binary/compare/layout.h"

Part *fingerprint_function(Fingerprint *fingerprint, const Layout *layout, ExceptionTables tables,
                           const ElfSymbol *function);
