slicerMacroBuildScriptedModule(
  NAME MinimalDeface
  SCRIPTS MinimalDeface.py
  RESOURCES Resources/Icons/MinimalDeface.png Resources/UI/MinimalDeface.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT MinimalDeface.py)
endif()
