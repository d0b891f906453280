// Runs each test, and exits with the number that failed: FaceLoc.Tests REPOSITORY
// It uses no test framework, so that it builds without any package.
using System.Reflection;
using FaceLoc.Tests;

Tests.Root = Path.GetFullPath(args.FirstOrDefault() ?? ".");
var failed = 0;
foreach (var type in typeof(Tests).Assembly.GetTypes().Where(type => type.BaseType == typeof(Tests)))
{
    foreach (var test in type.GetMethods(BindingFlags.Instance | BindingFlags.Public | BindingFlags.DeclaredOnly))
    {
        using var tests = (Tests)Activator.CreateInstance(type)!;
        try
        {
            test.Invoke(tests, null);
            Console.WriteLine($"{test.Name}: passed");
        }
        catch (TargetInvocationException error)
        {
            Console.WriteLine($"{test.Name}: {error.InnerException}");
            failed++;
        }
    }
}
return failed;
