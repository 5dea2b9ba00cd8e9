/* libclang LIBRARY HEADER FLAG...: proves that LIBRARY loads and reads HEADER, as bindgen will.
 * libclang's own headers are often not installed, so the few calls are declared here. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { SEVERITY_ERROR = 3 };
typedef struct { const void *data; unsigned flags; } String;

static const char *path;

static void *symbol(const char *name)
{
    void *library = dlopen(path, RTLD_LAZY), *found = library ? dlsym(library, name) : NULL;
    if (!found) {
        puts(dlerror());
        exit(1);
    }
    return found;
}

int main(int count, const char **arguments)
{
    path = arguments[1];
    void *(*create_index)(int, int) = symbol("clang_createIndex");
    void *(*parse)(void *, const char *, const char **, int, void *, unsigned, unsigned) =
        symbol("clang_parseTranslationUnit");
    unsigned (*diagnostics)(void *) = symbol("clang_getNumDiagnostics");
    void *(*diagnostic)(void *, unsigned) = symbol("clang_getDiagnostic");
    int (*severity)(void *) = symbol("clang_getDiagnosticSeverity");
    String (*spelling)(void *) = symbol("clang_getDiagnosticSpelling");
    const char *(*text)(String) = symbol("clang_getCString");

    void *unit = parse(create_index(0, 0), arguments[2], arguments + 3, count - 3, NULL, 0, 0);
    if (!unit) {
        printf("%s: it could not start to read the header\n", path);
        return 1;
    }
    for (unsigned index = 0; index < diagnostics(unit); index++) {
        if (severity(diagnostic(unit, index)) >= SEVERITY_ERROR) {
            printf("%s: %s\n", path, text(spelling(diagnostic(unit, index))));
            return 1;
        }
    }
    return 0;
}
