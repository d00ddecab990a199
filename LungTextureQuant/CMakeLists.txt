file(GLOB_RECURSE module_scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
slicerMacroBuildScriptedModule(NAME LungTextureQuant SCRIPTS ${module_scripts} WITH_GENERIC_TESTS)
